"""What a dataset holds, counted as it is written. Its README and descriptors rest on this."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.utils import timezone

from studyplatform.datasets.exports.credits import Credits
from studyplatform.datasets.exports.extract import Batch, Extract
from studyplatform.datasets.exports.table import Table
from studyplatform.datasets.exports.tables import tables_for
from studyplatform.play.models import EndReason, Verdict
from studyplatform.results.attempts import Attempt
from studyplatform.results.tables import GameSummary
from studyplatform.results.task_results.runs import TaskRun
from studyplatform.results.task_results.sets import SetResults
from studyplatform.review.selection import Exclusion, exclusion_of


@dataclass
class Contents:
    extract: Extract
    credit: Credits
    with_recordings: bool
    made_on: date = field(default_factory=lambda: timezone.now().date())

    participant_ids: set[int] = field(default_factory=set)
    imported_ids: set[int] = field(default_factory=set)
    outcomes: Counter[str] = field(default_factory=Counter)
    cohort_kinds: Counter[str] = field(default_factory=Counter)
    protocol_ids: set[int] = field(default_factory=set)
    days_played: set[date] = field(default_factory=set)

    attempts: list[Attempt] = field(default_factory=list)
    exclusions: Counter[Exclusion] = field(default_factory=Counter)
    counted_verdicts: Counter[str] = field(default_factory=Counter)
    counted_replays: Counter[str] = field(default_factory=Counter)
    counted_abandoned: int = 0
    hidden_games: set[str] = field(default_factory=set)  # whose actions and frames are left out
    recordings: int = 0
    task_runs: list[TaskRun] = field(default_factory=list)

    rows: dict[str, int] = field(default_factory=dict)
    games: list[GameSummary] = field(default_factory=list)
    task_sets: list[SetResults] = field(default_factory=list)
    whole_study: list[GameSummary] = field(default_factory=list)  # beside a public dataset's
    counted_task_runs_in_study: int = 0  # likewise

    def take_in(self, batch: Batch) -> None:
        for participant in batch.participants:
            self.participant_ids.add(participant.pk)
            self.outcomes[participant.outcome] += 1
            self.cohort_kinds[participant.cohort.kind] += 1
            self.protocol_ids.add(participant.protocol_id)
        self.protocol_ids.update(answer.protocol_id for answer in batch.answers)
        self.attempts += batch.attempts
        self.task_runs += batch.task_runs
        for run in batch.game_runs:
            if exclusion := exclusion_of(run):
                self.exclusions[exclusion] += 1
            else:
                self.counted_verdicts[Verdict.IMPORTED if run.is_imported else run.verdict] += 1
                self.counted_replays[run.replay] += 1
                self.counted_abandoned += run.end_reason == EndReason.ABANDONED
            if not self.extract.shows_play_of(run.game_identifier):
                self.hidden_games.add(run.game_identifier)
        for run in batch.runs:
            if not run.participant_id:
                self.imported_ids.add(run.pk)
            if run.protocol_id:
                self.protocol_ids.add(run.protocol_id)
            if run.started_at and not run.is_imported:
                self.days_played.add(run.started_at.date())

    @property
    def tables(self) -> dict[str, Table[Any]]:
        return tables_for(with_tasks=bool(self.extract.offers))

    @property
    def has_only_tasks(self) -> bool:
        return bool(self.extract.offers) and not self.games

    @property
    def title(self) -> str:
        return f"{self.extract.study.title}{' (simulated)' * self.extract.simulated}"

    @property
    def in_brief(self) -> str:
        amounts = (amount(self.rows[f"{noun}s"], noun) for noun in ("participant", "run", "action"))
        return ", ".join(amounts)

    @property
    def description(self) -> str:
        who = "Simulated players’, not people’s," if self.extract.simulated else "Human"
        figures = [f"per-level baselines for {amount(len(self.games), 'game')}"]
        if tasks := {task.identifier for each in self.task_sets for task in each.tasks}:
            figures = [*figures * bool(self.games), f"solve rates for {amount(len(tasks), 'task')}"]
        return (
            f"{who} runs and {' and '.join(figures)}: "
            f"{self.in_brief}. README.md gives the methods, and codebook.md the columns."
        )


def amount(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
