"""The bodies that we answer with, in the shapes that the toolkit reads."""

from datetime import datetime
from typing import Any, Self

import orjson
from django.http import HttpResponse
from pydantic import BaseModel, Field

from studyplatform.agents.games import PlayableGame
from studyplatform.agents.live.session import Command, CommandResult
from studyplatform.engine.contract import State
from studyplatform.engine.frames import unpack_frames


class Problem(BaseModel):
    error: str
    message: str


class AnonymousKey(BaseModel):
    api_key: str


class OpenedCard(BaseModel):
    card_id: str


class GameInfo(BaseModel):
    game_id: str
    title: str
    default_fps: int
    tags: list[str]
    date_downloaded: datetime
    class_name: str
    baseline_actions: list[int] | None = Field(
        None, description="One for each level. Left out if the game has none."
    )

    @classmethod
    def of(cls, game: PlayableGame) -> Self:
        version = game.version
        return cls(
            game_id=version.identifier,
            title=version.title,
            default_fps=version.fps,
            tags=version.tags,
            date_downloaded=version.added_at,
            class_name=version.class_name,
            baseline_actions=game.baselines,
        )


class ActionInput(BaseModel):
    id: int
    data: dict[str, Any]
    reasoning: Any


class FrameAnswer(BaseModel):
    game_id: str
    guid: str
    frame: list[list[list[int]]] = Field(description="One or more 64×64 frames of values 0–15.")
    state: State
    levels_completed: int
    win_levels: int
    available_actions: list[int]
    action_input: ActionInput
    full_reset: bool = Field(description="Whether this RESET started a new run.")


def frame_response(command: Command, answer: CommandResult) -> HttpResponse:
    """A `FrameAnswer`, straight from arrays: checking its cells would cost more than a step."""
    outcome = answer.outcome
    body = {
        "game_id": command.game_id,
        "guid": answer.guid,
        "frame": unpack_frames(outcome.frames),
        "state": outcome.state,
        "levels_completed": outcome.levels_completed,
        "win_levels": outcome.level_count,
        "available_actions": outcome.available_actions,
        "action_input": {
            "id": command.action.id,
            "data": {"game_id": command.game_id, **command.action.data},
            "reasoning": orjson.Fragment(command.reasoning or "null"),
        },
        "full_reset": answer.is_new_run,
    }
    content = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    return HttpResponse(content, content_type="application/json")
