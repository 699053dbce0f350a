"""Keeps the exposure ledger and decides verdicts. A verdict only ever goes down."""

from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from studyplatform.play.models import BrowserExposure, Exposure, Reason, Run, Verdict, VerdictEntry
from studyplatform.studies.models import Browser, Person


def expose(person: Person, browser: Browser, game_name: str) -> tuple[Verdict, list[Reason]]:
    """Record that a game is about to be shown, and judge the run that will show it.

    Call this in the transaction that creates the run. Of two racing calls, the ledger's unique
    constraint lets only one find that the exposure is new.
    """
    Browser.objects.select_for_update(no_key=True).get(
        pk=browser.pk
    )  # two identities may race in it too
    _, is_new = Exposure.objects.get_or_create(person=person, game_name=game_name)
    BrowserExposure.objects.get_or_create(browser=browser, person=person, game_name=game_name)
    if not is_new:
        unfinished = person.runs.filter(game_name=game_name, ended_at=None)
        for run_id in unfinished.values_list("pk", flat=True):
            doubt(run_id, [Reason.PARALLEL_RUN])
        return Verdict.REPEAT, [Reason.EXPOSED]
    if doubts := _browser_doubts(person.pk, game_name):
        return Verdict.DOUBTFUL, doubts
    return Verdict.FIRST, [Reason.NO_EXPOSURE]


def expose_anonymously(browser: Browser, game_name: str) -> None:
    """Record that a game is about to be shown to whoever sits at this browser."""
    browser.exposures.get_or_create(person=None, game_name=game_name)
    # A participant may be trying the game out in another tab, in the middle of their own run.
    theirs = Run.objects.filter(participant__browsers=browser, game_name=game_name, ended_at=None)
    review_runs(theirs)


@transaction.atomic
def expose_in_browser(run: Run, browser: Browser) -> None:
    """Record that a run is about to be shown in a browser, perhaps not the one it began in."""
    _, is_new = browser.exposures.get_or_create(person=run.person, game_name=run.game_name)
    if is_new:
        review_runs(Run.objects.filter(pk=run.pk))


def review_runs(runs: QuerySet[Run]) -> None:
    """Look again at what the players' browsers had shown by the time each run ended."""
    for run in runs.filter(verdict__in=[Verdict.FIRST, Verdict.DOUBTFUL]).order_by("pk"):
        if run.person_id and (found := _browser_doubts(run.person_id, run.game_name, run.ended_at)):
            doubt(run.pk, found)


@transaction.atomic
def record_played_before(run: Run, played_before: bool) -> None:
    """Store the answer to the question after a game. The first answer stands."""
    answered_now = Run.objects.filter(pk=run.pk, played_before=None).update(
        played_before=played_before
    )
    if answered_now and played_before:
        doubt(run.pk, [Reason.SELF_REPORTED])


@transaction.atomic
def doubt(run_id: int, reasons: Iterable[Reason]) -> None:
    """Add evidence against a run. A first run becomes doubtful; the history keeps both."""
    run = Run.objects.select_for_update(no_key=True).get(pk=run_id)
    new_reasons = [reason for reason in reasons if reason not in run.verdict_reasons]
    if not new_reasons:
        return
    if run.verdict == Verdict.FIRST:
        run.verdict, run.verdict_reasons = Verdict.DOUBTFUL, []
    run.verdict_reasons += new_reasons
    run.revision += 1
    run.save(update_fields=["verdict", "verdict_reasons", "revision"])
    verdict_entry(run).save()


def verdict_entry(run: Run) -> VerdictEntry:
    return VerdictEntry(run=run, verdict=run.verdict, reasons=run.verdict_reasons)


def _browser_doubts(person_id: int, game_name: str, until: datetime | None = None) -> list[Reason]:
    shown = BrowserExposure.objects.filter(
        browser__participants__person_id=person_id, game_name=game_name
    )
    if until:
        shown = shown.filter(at__lt=until)
    viewers = set(shown.values_list("person_id", flat=True)) - {person_id}
    return sorted(
        {Reason.BROWSER_SHARED if viewer else Reason.BROWSER_ANONYMOUS for viewer in viewers}
    )
