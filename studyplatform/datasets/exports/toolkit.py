"""A game's `metadata.json`, with the study's baselines, for the `arc-agi` toolkit."""

import math
from typing import Any

from studyplatform.results.tables import GameSummary


def metadata_of(game: GameSummary) -> dict[str, Any]:
    """For a game with a baseline on every level."""
    metadata: dict[str, Any] = {"game_id": game.identifier}
    if version := game.version:
        metadata |= {
            "title": version.title,
            "tags": version.tags,
            "default_fps": version.fps,
            "class_name": version.class_name,
        }
    # The toolkit refuses a fraction, which a mean can be.
    baselines = [level.actions for level in game.levels if level.actions is not None]
    return metadata | {"baseline_actions": [math.floor(each + 0.5) for each in baselines]}
