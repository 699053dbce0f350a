"""All that is recorded about one participant, in the order in which it happened."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

from django.db.models import Q

from studyplatform.play.models import Pause, ProblemReport
from studyplatform.review.models import Flag, HandExclusion
from studyplatform.review.selection import exclusion_of, with_exclusions
from studyplatform.studies.models import Answer, Participant
from studyplatform.studies.question_pages import question_behind, wording_of
from studyplatform.studies.spec.questions import Check


@dataclass(frozen=True)
class Event:
    at: datetime
    kind: str
    subject: Any = None  # the row that it tells of
    detail: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Reply:
    question: str
    value: object
    is_accepted: bool | None  # none for a question with no right answer


def timeline_of(participant: Participant) -> list[Event]:
    sources = (_consents, _answers, _play, _review, _lab, _milestones)
    events = [event for source in sources for event in source(participant)]
    return sorted(events, key=lambda event: event.at)


def _consents(participant: Participant) -> Iterator[Event]:
    for consent in participant.consents.select_related("version").defer("version__text"):
        yield Event(consent.given_at, "consent", consent)


def _milestones(participant: Participant) -> Iterator[Event]:
    moments = {
        "screened": participant.screened_at,
        "instructed": participant.instructed_at,
        "outcome": participant.finished_at,
    }
    if participant.outcome != Participant.Outcome.WITHDRAWN:
        moments["withdrawn"] = participant.withdrawn_at
    for kind, at in moments.items():
        if at:
            yield Event(at, kind, participant)


def _answers(participant: Participant) -> Iterator[Event]:
    """An event for each page of questions, worded as in the version that asked them."""
    answers = participant.answers.prefetch_related("protocol").order_by("pk")
    for _, group in groupby(answers, key=lambda answer: (answer.stage, answer.turn)):
        page = list(group)
        replies = [_reply(answer) for answer in page]
        yield Event(page[0].answered_at, "answers", page[0], {"replies": replies})


def _reply(answer: Answer) -> Reply:
    question = question_behind(answer)
    is_accepted = answer.value in question.accepted if isinstance(question, Check) else None
    return Reply(wording_of(answer), answer.value, is_accepted)


def _play(participant: Participant) -> Iterator[Event]:
    for run in with_exclusions(participant.runs.prefetch_related("levels", "verdict_history")):
        history = list(run.verdict_history.all())
        yield Event(run.created_at, "run", run, {"exclusion": exclusion_of(run)})
        for entry in history[1:]:
            yield Event(entry.at, "verdict", entry)
    pauses = Pause.objects.filter(run__participant=participant).select_related("run")
    for pause in pauses:
        yield Event(pause.began_at, "pause", pause)


def _review(participant: Participant) -> Iterator[Event]:
    reports = ProblemReport.objects.filter(run__participant=participant)
    for report in reports.select_related("run", "settled__by"):
        yield Event(report.created_at, "report", report)
    flags = Flag.objects.filter(run__participant=participant)
    for flag in flags.select_related("run", "judged_by"):
        yield Event(flag.raised_at, "flag", flag)
    theirs = Q(participant=participant) | Q(run__in=participant.runs.all())
    exclusions = HandExclusion.objects.filter(theirs)
    for exclusion in exclusions.select_related("run", "made_by", "lifted_by"):
        yield Event(exclusion.made_at, "excluded", exclusion)
        if exclusion.lifted_at:
            yield Event(exclusion.lifted_at, "included", exclusion)


def _lab(participant: Participant) -> Iterator[Event]:
    for sitting in participant.sittings.select_related("seat__room"):
        yield Event(sitting.began_at, "sitting", sitting)
    for incident in participant.incidents.select_related("author"):
        yield Event(incident.created_at, "incident", incident)
