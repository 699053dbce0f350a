"""Stores runs that were played elsewhere and arrive as bare level counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from studyplatform.engine.folders import game_name
from studyplatform.play.models import (
    EndReason,
    LevelResult,
    Purpose,
    Reason,
    Replay,
    Run,
    Verdict,
    VerdictEntry,
)
from studyplatform.play.services.provenance import verdict_entry
from studyplatform.play.services.runs import level_result
from studyplatform.scoring.counts import LevelCount
from studyplatform.studies.models import Study


@dataclass(frozen=True)
class CountedRun:
    source_id: str
    source_file: str
    game_identifier: str
    seed: int
    levels: Sequence[LevelCount]


@transaction.atomic
def store_counted_runs(study: Study, counted_runs: Sequence[CountedRun]) -> None:
    now = timezone.now()
    runs = Run.objects.bulk_create(
        Run(
            study=study,
            purpose=Purpose.STUDY,
            source_id=counted.source_id,
            source_file=counted.source_file,
            game_identifier=counted.game_identifier,
            game_name=game_name(counted.game_identifier),
            seed=counted.seed,
            verdict=Verdict.IMPORTED,
            verdict_reasons=[Reason.LEVEL_COUNTS],
            action_count=sum(level.actions for level in counted.levels),
            levels_completed=sum(level.completed for level in counted.levels),
            ended_at=now,
            end_reason=EndReason.IMPORTED,
            replay=Replay.NO_LOG,
            revision=1,
        )
        for counted in counted_runs
    )
    VerdictEntry.objects.bulk_create(map(verdict_entry, runs))
    LevelResult.objects.bulk_create(
        level_result(run, level)
        for run, counted in zip(runs, counted_runs, strict=True)
        for level in counted.levels
    )
