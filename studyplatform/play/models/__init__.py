from studyplatform.play.models.log import (
    Heartbeat,
    LevelResult,
    LoggedAction,
    Pause,
    ProblemReport,
    RuleDescription,
)
from studyplatform.play.models.provenance import BrowserExposure, Exposure, VerdictEntry
from studyplatform.play.models.runs import EndReason, Purpose, Reason, Replay, Run, Verdict

__all__ = [
    "BrowserExposure",
    "EndReason",
    "Exposure",
    "Heartbeat",
    "LevelResult",
    "LoggedAction",
    "Pause",
    "ProblemReport",
    "Purpose",
    "Reason",
    "Replay",
    "RuleDescription",
    "Run",
    "Verdict",
    "VerdictEntry",
]
