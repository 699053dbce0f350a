"""Sets a Prolific cohort against Prolific's export: first as a plan, then for real."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import batched

from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.fieldwork.models import Payee
from studyplatform.fieldwork.payment import ledger, mismatches
from studyplatform.fieldwork.payment.mismatches import Kind, Mismatch
from studyplatform.fieldwork.payment.prolific_export import Entry, Status
from studyplatform.fieldwork.payment.submissions import decisive, history
from studyplatform.fieldwork.withdrawal import withdraw
from studyplatform.studies.identity import BadRecruiterId, identify
from studyplatform.studies.models import Cohort, Participant, Submission


@dataclass
class Plan:
    agreeing: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)
    updated: list[Submission] = field(default_factory=list)  # not yet saved
    returned: list[tuple[Participant, Entry]] = field(default_factory=list)
    payees: list[Payee] = field(default_factory=list)  # whose `returned` is to change otherwise

    @property
    def changes_anything(self) -> bool:
        return bool(self.updated or self.returned or self.payees)


def plan_reconciliation(cohort: Cohort, entries: Sequence[Entry]) -> Plan:
    """People are matched by their keyed hash, which outlasts both a purge and an erasure."""
    plan, study = Plan(), cohort.study
    exported = _by_person(cohort, entries)
    stored: defaultdict[int, list[Submission]] = defaultdict(list)
    submissions = Submission.objects.filter(identifier__participant__cohort=cohort)
    for submission in submissions.select_related("identifier").order_by("pk"):
        stored[submission.identifier.participant_id].append(submission)
    payees = {payee.participant_id: payee for payee in cohort.payees.exclude(participant=None)}
    real = study.participants.filter(simulated=False).select_related("person", "identifier")
    for participant in real.order_by("pk"):
        theirs = exported.pop(participant.person.key_hash, [])
        if participant.cohort_id == cohort.pk:
            payee = payees.get(participant.pk)
            _compare(plan, cohort, participant, theirs, stored[participant.pk], payee)
        elif theirs:
            plan.mismatches.append(Mismatch(Kind.OTHER_COHORT, participant, decisive(theirs)))
    erased = set(study.erasures.values_list("person__key_hash", flat=True))
    of_erased = {
        each.external_id.casefold(): each for each in cohort.payees.filter(participant=None)
    }
    for key_hash, theirs in exported.items():
        entry = decisive(history(theirs, []))
        if key_hash not in erased:
            plan.mismatches.append(Mismatch(mismatches.of_stranger(entry), None, entry))
            continue
        plan.agreeing += 1
        if payee := of_erased.get(entry.participant_id):
            _follow(plan, payee, entry)
    return plan


def reconcile(cohort: Cohort, entries: Sequence[Entry], *, actor: Staff | None) -> Plan:
    """In many short transactions, so that players' commits never wait for all of it.

    If it is cut short, the same export finishes the job.
    """
    plan = plan_reconciliation(cohort, entries)
    for participant, _ in plan.returned:
        with suppress(Participant.DoesNotExist), transaction.atomic():  # erased meanwhile
            ledger.lock_ledger(cohort.study)
            withdraw(participant, actor=actor)
            ledger.note_returned(participant)
    for some in batched(plan.updated, 100):
        Submission.objects.bulk_update(some, ["status", "seconds_taken"])
    with transaction.atomic():
        ledger.lock_ledger(cohort.study)
        Payee.objects.bulk_update(plan.payees, ["returned"], batch_size=200)
        counts = {"returned": len(plan.returned), "mismatches": len(plan.mismatches)}
        audit(actor, "reconcile", f"study:{cohort.study}", cohort=cohort.name, **counts)
    return plan


def _by_person(cohort: Cohort, entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    found: dict[str, list[Entry]] = {}
    for entry in entries:
        try:
            key = identify(cohort, "", entry.participant_id).key_hash
        except BadRecruiterId:
            key = f"nobody: {entry.participant_id}"
        found.setdefault(key, []).append(entry)
    return found


def _compare(
    plan: Plan,
    cohort: Cohort,
    participant: Participant,
    exported: list[Entry],
    stored: list[Submission],
    payee: Payee | None,
) -> None:
    external_id = participant.identifier.external_id if hasattr(participant, "identifier") else ""
    if not exported:
        plan.mismatches.append(Mismatch(Kind.MISSING, participant, Entry("", external_id, "")))
        return
    entries = history(exported, stored)
    _update(plan, stored, entries)
    entry = decisive(entries)._replace(participant_id=exported[0].participant_id)
    if entry.status == Status.RETURNED and not (payee and payee.returned):
        plan.returned.append((participant, entry))
        return
    if payee:
        _follow(plan, payee, entry)
    if kind := mismatches.of_participant(participant, entry, cohort.exits):
        plan.mismatches.append(Mismatch(kind, participant, entry))
    else:
        plan.agreeing += 1


def _update(plan: Plan, stored: list[Submission], entries: list[Entry]) -> None:
    latest = {entry.submission_id: entry for entry in entries}
    for submission in stored:
        entry = latest[submission.external_id.casefold()]
        seconds = submission.seconds_taken if entry.seconds is None else entry.seconds
        is_news = (entry.status, seconds) != (submission.status, submission.seconds_taken)
        if is_news and entry.status in Status:
            submission.status, submission.seconds_taken = entry.status, seconds
            plan.updated.append(submission)


def _follow(plan: Plan, payee: Payee, entry: Entry) -> None:
    """A return stops the bonus. An approval after all brings it back, though not the records."""
    if entry.status == (Status.APPROVED if payee.returned else Status.RETURNED):
        payee.returned = not payee.returned
        plan.payees.append(payee)
