from studyplatform.agents.models.cards import CardGame, CardRun, Scorecard
from studyplatform.agents.models.keys import ApiKey, OfferedRelease, SourceDownload

__all__ = ["ApiKey", "CardGame", "CardRun", "OfferedRelease", "Scorecard", "SourceDownload"]
