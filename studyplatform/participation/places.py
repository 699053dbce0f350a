"""Where a participant stands. Nothing here writes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

from studyplatform.play.models import EndReason, Purpose, RuleDescription, Run
from studyplatform.studies.models import Answer, Participant, Protocol
from studyplatform.studies.services.people import SEEN_TO_WITHIN
from studyplatform.studies.sheets import Sheet, comprehension_sheet, game_sheet, unanswered_sheet


class Step(StrEnum):
    """Each value also names the step's route and its template."""

    AMENDMENT = "amendment"
    ELIGIBILITY = "eligibility"
    DEVICE = "device"
    INSTRUCTIONS = "instructions"
    QUESTIONNAIRE = "questionnaire"  # before the games, or at the end
    READY = "ready"
    PLAY = "play"
    RULE = "rule"  # of the task just attempted, in their words
    QUESTION = "question"  # about the game just played
    FINISHED = "finished"


class Counts(NamedTuple):
    games: int = 0
    tasks: int = 0

    @classmethod
    def of(cls, runs: Iterable[Run]) -> Self:
        kinds = [run.is_task for run in runs if run.purpose == Purpose.STUDY]
        return cls(kinds.count(False), kinds.count(True))

    def of_kind(self, *, tasks: bool) -> int:
        return self.tasks if tasks else self.games


_NONE = Counts()


@dataclass(frozen=True)
class Place:
    step: Step
    run: Run | None = None  # the one being played or asked about, else the one before
    is_practice: bool = False
    is_task: bool = False  # what is played, asked about or about to start
    game_number: int = 0  # counted from 1 over games and tasks together; practice is 0
    begun: Counts = _NONE
    due: Counts = _NONE  # how many they get in all
    sheet: Sheet | None = None
    amended: Protocol | None = None  # the version to which they are asked to agree

    @property
    def game_count(self) -> int:
        """How many games and tasks they get in all."""
        return sum(self.due)

    @property
    def number(self) -> int:
        """As participants read it, in "Task 2 of 5": games and tasks are counted apart."""
        return self.begun.of_kind(tasks=self.is_task) + (self.step == Step.READY)

    @property
    def count(self) -> int:
        return self.due.of_kind(tasks=self.is_task)

    @property
    def unasked_run(self) -> Run | None:
        """The measured run about which the question after a game is still to come."""
        is_to_come = self.step in (Step.PLAY, Step.RULE, Step.QUESTION)
        return self.run if is_to_come and self.game_number else None


def locate(participant: Participant) -> Place:
    if participant.finished_at:
        return Place(Step.FINISHED)
    history = list(participant.runs.order_by("pk"))
    begun = Counts.of(history)
    due = _due(participant.protocol, history, begun)
    last = history[-1] if history else None
    # In this order: an amendment interrupts no game, and costs nobody a completion they earned.
    place = (
        (last and _in_a_game(participant, last, sum(begun)))
        or (_after_the_games(participant, sum(begun)) if begun == due else None)
        or _at_an_amendment(participant)
        or (None if last else _before_the_games(participant))
        or _at_the_next(participant.protocol, history, begun, due)
    )
    return replace(place, begun=begun, due=due)


def has_played_everything(participant: Participant, place: Place) -> bool:
    if participant.finished_at:
        return participant.outcome == Participant.Outcome.COMPLETED
    if place.run and _walked_away_from(place.run, participant):
        return False
    is_answering = place.step in (Step.RULE, Step.QUESTION, Step.QUESTIONNAIRE)
    return place.step == Step.FINISHED or (is_answering and place.game_number >= place.game_count)


def _walked_away_from(run: Run, participant: Participant) -> bool:
    """The clock ended it, and they have opened no page since."""
    if not run.ended_at or run.end_reason not in (EndReason.ABANDONED, EndReason.TIME_LIMIT):
        return False
    return participant.last_seen_at + SEEN_TO_WITHIN < run.ended_at


def _due(protocol: Protocol, history: list[Run], begun: Counts) -> Counts:
    """After an amendment, the new pool may not hold enough games that they have not played."""
    if all(run.protocol_id == protocol.pk for run in history):
        return Counts(
            max(begun.games, protocol.games_per_person), max(begun.tasks, protocol.tasks_per_person)
        )
    unplayed = protocol.pool.exclude(game_version__game__name__in={r.game_name for r in history})

    def due(*, tasks: bool) -> int:
        had, left = begun.of_kind(tasks=tasks), unplayed.of_kind(tasks=tasks).count()
        return max(had, min(protocol.per_person(of_tasks=tasks), had + left))

    return Counts(due(tasks=False), due(tasks=True))


def _at_the_next(protocol: Protocol, history: list[Run], begun: Counts, due: Counts) -> Place:
    """Games and tasks come in a block each, which opens with its practice."""
    has_tasks, has_games = begun.tasks < due.tasks, begun.games < due.games
    is_task = has_tasks and (protocol.spec.tasks.before_games or not has_games)
    last = history[-1] if history else None
    is_new = all(run.is_task != is_task for run in history)
    if is_new and (protocol.tutorial_id if is_task else protocol.practice_game_id):
        return Place(Step.READY, last, is_practice=True, is_task=is_task)
    return Place(Step.READY, last, is_task=is_task, game_number=sum(begun) + 1)


def _in_a_game(participant: Participant, run: Run, number: int) -> Place | None:
    if not run.ended_at:
        is_practice = run.purpose == Purpose.PRACTICE
        return Place(Step.PLAY, run, is_practice, run.is_task, 0 if is_practice else number)
    if _owes_rule(run):
        return Place(Step.RULE, run, is_task=True, game_number=number)
    if run.purpose == Purpose.STUDY and run.started_at and run.played_before is None:
        sheet = game_sheet(participant.protocol, number, is_task=run.is_task)
        return Place(Step.QUESTION, run, is_task=run.is_task, game_number=number, sheet=sheet)
    return None


def _owes_rule(run: Run) -> bool:
    is_asked = run.asks_rule and run.started_at and run.purpose == Purpose.STUDY
    if not is_asked or run.end_reason == EndReason.FAULT:
        return False
    return not run.descriptions.filter(moment=RuleDescription.Moment.FINAL).exists()


def _after_the_games(participant: Participant, played: int) -> Place:
    if sheet := unanswered_sheet(participant, Answer.Stage.END):
        return Place(Step.QUESTIONNAIRE, game_number=played, sheet=sheet)
    return Place(Step.FINISHED)


def _at_an_amendment(participant: Participant) -> Place | None:
    own = participant.protocol
    later = Protocol.objects.filter(study_id=own.study_id, version__gt=own.version)
    newest = later.select_related("consent_version").order_by("version").last()
    if newest and newest.consent_version.text != own.consent_version.text:
        return Place(Step.AMENDMENT, amended=newest)
    return None


def _before_the_games(participant: Participant) -> Place | None:
    if not participant.instructed_at:
        return _at_screening(participant) or Place(
            Step.INSTRUCTIONS, sheet=comprehension_sheet(participant)
        )
    if sheet := unanswered_sheet(participant, Answer.Stage.BEFORE):
        return Place(Step.QUESTIONNAIRE, sheet=sheet)
    return None


def _at_screening(participant: Participant) -> Place | None:
    """Eligibility comes first, so that nobody fetches a keyboard only to be turned away."""
    if participant.screened_at:
        return None
    if sheet := unanswered_sheet(participant, Answer.Stage.ELIGIBILITY):
        return Place(Step.ELIGIBILITY, sheet=sheet)
    device = participant.protocol.spec.device
    return Place(Step.DEVICE) if device.needs_keyboard or device.minimum_width else None
