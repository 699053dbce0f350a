"""Fits the model of people and items to a dataset's rows again, and compares its tables."""

import math
from types import SimpleNamespace

from studyplatform.datasets.exports.tables.scale import SCALE_TABLES
from studyplatform.datasets.verification.dataset_tables import row_differences
from studyplatform.datasets.verification.report import VerifyReport
from studyplatform.files.datasets import Dataset
from studyplatform.scoring.ability_fit import fit
from studyplatform.scoring.played_rows import played_rows


def check_scale(dataset: Dataset, report: VerifyReport) -> None:
    scale = fit(played_rows(dataset))
    for table in SCALE_TABLES:
        rows = list(table.rows(SimpleNamespace(scale=scale)))
        report.differences += row_differences(dataset, table.name, rows, _is_near)
        report.checked["model figures recomputed"] += len(rows)


def _is_near(stated: float, recomputed: float) -> bool:
    """Machines end the fit at slightly different points, and it is then rounded to three places."""
    return math.isclose(stated, recomputed, rel_tol=0.001, abs_tol=0.0021)
