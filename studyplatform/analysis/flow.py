"""The participant flow: everyone who arrived, and every run, accounted for."""

from collections import Counter
from dataclasses import dataclass

from studyplatform.analysis.funnel import funnel_of
from studyplatform.analysis.selection import Exclusion, exclusion_of, with_exclusions
from studyplatform.play.models import Purpose
from studyplatform.studies.models import Study

_FIELDS_READ = (
    *("study", "participant", "purpose", "verdict", "replay", "blind", "source_id"),
    *("started_at", "ended_at", "end_reason", "levels_completed", "trials"),
)

type Loss = tuple[str, int]  # a reason, and how many it applies to


@dataclass(frozen=True)
class Step:
    label: str
    count: int
    losses: list[Loss]  # before the next step

    @property
    def lost(self) -> int:
        return sum(count for _, count in self.losses)


@dataclass(frozen=True)
class Flow:
    """In either list, a step's count less its losses is the next step's count."""

    people: list[Step]  # empty if nobody arrived, as in a study of imported runs
    runs: list[Step]
    completed: int  # people who completed the study, which their runs need not wait for
    imported: int  # among all the runs
    participants_counted: int

    @property
    def runs_counted(self) -> int:
        return self.runs[-1].count


def flow_of(study: Study, *, simulated: bool) -> Flow:
    *stages, completion = funnel_of(list(study.cohorts.filter(simulated=simulated)))
    people = [
        Step(stage.label, stage.reached, [(each.label, each.count) for each in stage.exits])
        for stage in stages
    ]
    for step, stage in zip(people, stages, strict=True):
        if stage.still_here:
            step.losses.append(("Still at this stage", stage.still_here))
    people[-1].losses.clear()  # whoever leaves after that leaves runs behind

    runs = study.runs.filter(simulated=simulated, purpose=Purpose.STUDY).only(*_FIELDS_READ)
    reasons: Counter[Exclusion] = Counter()
    counted: list[int | None] = []
    imported = 0
    for run in with_exclusions(runs).iterator():
        imported += run.participant_id is None
        if reason := exclusion_of(run):
            reasons[reason] += 1
        else:
            counted.append(run.participant_id)
    losses = [(reason.label, reasons[reason]) for reason in Exclusion if reasons[reason]]
    return Flow(
        people=people if people[0].count else [],
        runs=[
            Step("Runs", len(counted) + reasons.total(), losses),
            Step("Runs counted", len(counted), []),
        ],
        completed=completion.reached,
        imported=imported,
        participants_counted=len(set(counted) - {None}),
    )
