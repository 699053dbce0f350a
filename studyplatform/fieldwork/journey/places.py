"""Where a participant stands. Nothing here writes."""

from dataclasses import dataclass, replace
from enum import StrEnum

from studyplatform.play.models import Purpose, Run
from studyplatform.studies.models import Answer, Participant, Protocol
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
    QUESTION = "question"  # about the game just played
    FINISHED = "finished"


@dataclass(frozen=True)
class Place:
    step: Step
    run: Run | None = None  # the one being played or asked about, else the one before
    is_practice: bool = False
    game_number: int = 0  # counted from 1; practice is 0
    game_count: int = 0  # how many they play in all
    sheet: Sheet | None = None
    amended: Protocol | None = None  # the version to which they are asked to agree

    @property
    def unasked_run(self) -> Run | None:
        """The measured run about which the question after a game is still to come."""
        return self.run if self.step in (Step.PLAY, Step.QUESTION) and self.game_number else None


def locate(participant: Participant) -> Place:
    if participant.finished_at:
        return Place(Step.FINISHED)
    history = list(participant.runs.order_by("pk"))
    begun = sum(run.purpose == Purpose.STUDY for run in history)
    count = _game_count(participant.protocol, history, begun)
    last = history[-1] if history else None
    # In this order: an amendment interrupts no game, and costs nobody a completion they earned.
    place = (
        (last and _in_a_game(participant, last, begun))
        or (_after_the_games(participant, begun) if begun >= count else None)
        or _at_an_amendment(participant)
        or (None if last else _before_the_games(participant))
        or Place(Step.READY, last, game_number=begun + 1)
    )
    return replace(place, game_count=count)


def has_played_everything(participant: Participant, place: Place) -> bool:
    if participant.finished_at:
        return participant.outcome == Participant.Outcome.COMPLETED
    is_answering = place.step in (Step.QUESTION, Step.QUESTIONNAIRE)
    return place.step == Step.FINISHED or (is_answering and place.game_number >= place.game_count)


def _game_count(protocol: Protocol, history: list[Run], begun: int) -> int:
    """After an amendment, the new pool may not hold enough games that they have not played."""
    if all(run.protocol_id == protocol.pk for run in history):
        return protocol.games_per_person
    played = {run.game_name for run in history}
    left = protocol.pool.exclude(game_version__game__name__in=played).count()
    return max(begun, min(protocol.games_per_person, begun + left))


def _in_a_game(participant: Participant, run: Run, number: int) -> Place | None:
    if not run.ended_at:
        return Place(Step.PLAY, run, run.purpose == Purpose.PRACTICE, number)
    if run.purpose == Purpose.STUDY and run.started_at and run.played_before is None:
        sheet = game_sheet(participant.protocol, number)
        return Place(Step.QUESTION, run, game_number=number, sheet=sheet)
    return None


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
    return Place(Step.READY, is_practice=True) if participant.protocol.practice_game_id else None


def _at_screening(participant: Participant) -> Place | None:
    """Eligibility comes first, so that nobody fetches a keyboard only to be turned away."""
    if participant.screened_at:
        return None
    if sheet := unanswered_sheet(participant, Answer.Stage.ELIGIBILITY):
        return Place(Step.ELIGIBILITY, sheet=sheet)
    device = participant.protocol.spec.device
    return Place(Step.DEVICE) if device.needs_keyboard or device.minimum_width else None
