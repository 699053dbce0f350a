from studyplatform.analysis.models.baselines import Baseline, BaselineTable
from studyplatform.analysis.models.exports import Export
from studyplatform.analysis.models.imports import (
    ImportedGame,
    ImportedTaskRun,
    ImportedTaskSet,
    Upload,
)
from studyplatform.analysis.models.releases import Release, ReleasedRun
from studyplatform.analysis.models.review import Flag, HandExclusion, Inspection, SettledReport

__all__ = [
    "Baseline",
    "BaselineTable",
    "Export",
    "Flag",
    "HandExclusion",
    "ImportedGame",
    "ImportedTaskRun",
    "ImportedTaskSet",
    "Inspection",
    "Release",
    "ReleasedRun",
    "SettledReport",
    "Upload",
]
