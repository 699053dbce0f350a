"""The two shapes in which the toolkit reads a card: with scores, and as bare tallies.

A field that is None is left out of the answer, so each that can be must have a default.
"""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from studyplatform.engine.contract import State


class RunScore(BaseModel):
    id: str | None = None
    guid: str
    score: float
    levels_completed: int
    actions: int
    resets: int
    state: State
    completed: bool
    level_scores: list[float] | None = Field(None, description="Withheld for a held-out game.")
    level_actions: list[int] | None = None
    level_baseline_actions: list[int] | None = None
    number_of_environments: int | None = None
    message: str | None = None


class GameScore(BaseModel):
    id: str
    runs: list[RunScore]
    score: float
    actions: int
    levels_completed: int
    completed: bool
    level_count: int
    resets: int


class TagScore(BaseModel):
    id: str
    score: float
    levels_completed: int
    actions: int
    number_of_levels: int
    number_of_environments: int


class CardReport(BaseModel):
    """With the times that the official specification requires."""

    card_id: str
    source_url: str | None = None
    tags: list[str]
    opaque: Any = None
    competition_mode: bool | None = None
    score: float = Field(
        description="Under the `rhae` rule. A game with no baseline counts as 0, unless it is a "
        "practice game and the card is pinned to a release."
    )
    release: str | None = Field(None, description="Whose baselines these are, if not the games'.")
    practice_games: list[str] | None = Field(None, description="Those that the score leaves out.")
    environments: list[GameScore]
    tags_scores: list[TagScore]
    total_environments: int
    total_environments_completed: int
    total_levels: int
    total_levels_completed: int
    total_actions: int
    open_at: datetime
    last_update: datetime
    published_at: datetime | None = Field(None, description="When it was closed.")


class GameTally(BaseModel):
    """Each list has an entry for each run."""

    game_id: str
    total_plays: int
    guids: list[str]
    levels_completed: list[int]
    states: list[State]
    actions: list[int]
    actions_by_level: list[list[tuple[int, int]]]
    resets: list[int]
    total_actions: int


class GameReport(CardReport):
    """The specification and the toolkit's server disagree on this answer, so it has both shapes.

    `won`, `played`, `levels_completed` and `total_actions` are the whole card's, as the toolkit's
    server gives them. The other totals are of this game alone.
    """

    won: int
    played: int
    levels_completed: int
    cards: dict[str, GameTally]
