"""How many people reached each stage, and how the others left."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from django.db.models import Case, Count, Exists, OuterRef, Value, When

from studyplatform.play.models import Purpose, Run
from studyplatform.studies.models import Cohort, Participant


class _Reach(IntEnum):
    CONSENT = 1
    CHECKS = 2
    INSTRUCTIONS = 3
    GAMES = 4
    COMPLETION = 5


_LABELS = {
    _Reach.CONSENT: "Consented",
    _Reach.CHECKS: "Passed the entry checks",
    _Reach.INSTRUCTIONS: "Through the instructions",
    _Reach.GAMES: "Began a game or task",
    _Reach.COMPLETION: "Completed",
}


@dataclass(frozen=True)
class Exit:
    label: str
    count: int
    outcome: str = ""  # none for those who never became participants


@dataclass(frozen=True)
class Stage:
    label: str
    reached: int
    still_here: int
    exits: list[Exit]

    @property
    def left(self) -> int:
        return sum(each.count for each in self.exits)

    @property
    def went_on(self) -> int:
        return self.reached - self.still_here - self.left


def funnel_of(cohorts: Sequence[Cohort]) -> list[Stage]:
    tally = _tally(cohorts)
    stages = [
        Stage(
            label,
            reached=sum(count for (furthest, _), count in tally.items() if furthest >= reach),
            still_here=tally[reach, ""],
            exits=[
                Exit(outcome.label, tally[reach, outcome], outcome)
                for outcome in Participant.Outcome
                if tally[reach, outcome] and outcome != Participant.Outcome.COMPLETED
            ],
        )
        for reach, label in _LABELS.items()
    ]
    return [_arrival(cohorts, consented=stages[0].reached), *stages]


def _arrival(cohorts: Sequence[Cohort], consented: int) -> Stage:
    turned_away = sum(cohort.turned_away for cohort in cohorts)
    declined = sum(cohort.declined for cohort in cohorts)
    # The counters are bare and best-effort, so the funnel must hold whatever they say.
    arrived = max(sum(cohort.arrived for cohort in cohorts), turned_away + declined + consented)
    exits = [
        Exit("Turned away", turned_away),
        Exit("Declined", declined),
        Exit("No answer, or since erased", arrived - turned_away - declined - consented),
    ]
    return Stage("Arrived", arrived, 0, [each for each in exits if each.count])


def _tally(cohorts: Sequence[Cohort]) -> Counter[tuple[int, str]]:
    """Participants by the furthest stage that they reached, and their outcome."""
    games = Run.objects.filter(participant=OuterRef("pk"), purpose=Purpose.STUDY)
    furthest = Case(
        When(outcome=Participant.Outcome.COMPLETED, then=Value(_Reach.COMPLETION.value)),
        When(Exists(games), then=Value(_Reach.GAMES.value)),
        When(instructed_at__isnull=False, then=Value(_Reach.INSTRUCTIONS.value)),
        When(screened_at__isnull=False, then=Value(_Reach.CHECKS.value)),
        default=Value(_Reach.CONSENT.value),
    )
    participants = Participant.objects.filter(cohort__in=cohorts).annotate(furthest=furthest)
    # Someone who completed and then withdrew is shown as leaving at the last stage.
    ending = Case(
        When(
            outcome=Participant.Outcome.COMPLETED,
            withdrawn_at__isnull=False,
            then=Value(Participant.Outcome.WITHDRAWN.value),
        ),
        default="outcome",
    )
    groups = (
        participants.annotate(ending=ending)
        .values_list("furthest", "ending")
        .annotate(Count("pk"))
        .order_by()
    )
    return Counter({(reach, outcome): count for reach, outcome, count in groups})
