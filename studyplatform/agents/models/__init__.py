from studyplatform.agents.models.cards import CardGame, CardRun, Scorecard
from studyplatform.agents.models.keys import ApiKey, OfferedRelease, SourceDownload
from studyplatform.agents.models.results import CardResult, GameSet, SetResult

__all__ = [
    "ApiKey",
    "CardGame",
    "CardResult",
    "CardRun",
    "GameSet",
    "OfferedRelease",
    "Scorecard",
    "SetResult",
    "SourceDownload",
]
