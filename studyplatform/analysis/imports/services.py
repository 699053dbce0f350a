"""Imports runs into a study: all of them or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.analysis.imports.level_counts import ReadRun, read_level_counts
from studyplatform.catalog.models import GameVersion
from studyplatform.play.services.imports import CountedRun, store_counted_runs
from studyplatform.scoring.counts import LevelCount
from studyplatform.studies.models import Study
from studyplatform.studies.services.design import create_empty_study


@dataclass(frozen=True)
class ImportSummary:
    added: int
    already_there: int
    rows_left_out: int


def import_runs(paths: Sequence[Path], slug: str, *, actor: Staff | None = None) -> ImportSummary:
    """Raises `BadFile` before anything is stored. A run is known by its id and its game."""
    installed = dict(GameVersion.objects.values_list("identifier", "level_count"))
    files = [read_level_counts(path, installed) for path in paths]
    offered = [run for file in files for run in file.runs]
    with transaction.atomic():
        study = Study.objects.select_for_update(no_key=True).filter(slug=slug).first()
        study = study or create_empty_study(slug=slug, title=slug, actor=actor)
        new_runs = _new_among(offered, study)
        store_counted_runs(study, new_runs)
        names = [path.name for path in paths]
        audit(actor, "import_runs", f"study:{study}", files=names, added=len(new_runs))
    left_out = sum(file.rows_left_out for file in files)
    return ImportSummary(len(new_runs), len(offered) - len(new_runs), left_out)


def _new_among(offered: Sequence[ReadRun], study: Study) -> list[CountedRun]:
    known: dict[tuple[str, str], tuple[int, Sequence[LevelCount]]] = {}
    for stored in study.runs.prefetch_related("levels"):
        levels = [
            LevelCount(each.level, each.actions, each.completed) for each in stored.levels.all()
        ]
        # A study's own export names its runs by token, and must not double them.
        for name in (stored.token, stored.source_id):
            known[name, stored.game_identifier] = (stored.seed, levels)

    new_runs = []
    for read in offered:
        run = read.run
        key, counts = (run.source_id, run.game_identifier), (run.seed, run.levels)
        if key not in known:
            known[key] = counts
            new_runs.append(run)
        elif known[key] != counts:
            raise read.first_row.problem(
                f"run {run.source_id!r} of {run.game_identifier} is already there with other "
                "counts; if this is another run, give it another id"
            )
    return new_runs
