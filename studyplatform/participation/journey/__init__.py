"""A participant's way through a study. Where they stand is read from the database every time."""

from studyplatform.participation.journey.amendments import accept_amendment, decline_amendment
from studyplatform.participation.journey.moves import begin_game, record_not_blind, settle, stop
from studyplatform.participation.journey.replies import hand_in, settle_device
from studyplatform.participation.places import Place, Step, has_played_everything, locate

__all__ = [
    "Place",
    "Step",
    "accept_amendment",
    "begin_game",
    "decline_amendment",
    "hand_in",
    "has_played_everything",
    "locate",
    "record_not_blind",
    "settle",
    "settle_device",
    "stop",
]
