"""Cuts a recording's lines into plays, and counts as the toolkit's scorecard does."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from studyplatform.engine.contract import RESET, UNKNOWN_ACTION, Action, State
from studyplatform.engine.frames import pack_frames
from studyplatform.engine.recordings.lines import BadRecording, Line


@dataclass
class Play:
    """One go at a game, from its first level. Every RESET inside it restarts just a level."""

    opening: Line  # free
    number: int = 1  # among the plays of its guid
    steps: list[Line] = field(default_factory=list)  # counted
    ignored: int = 0  # actions sent after a game over or a win, which the game does not take

    @property
    def last(self) -> Line:
        return self.steps[-1] if self.steps else self.opening

    @property
    def has_reasoning(self) -> bool:
        return any(line.has_reasoning for line in [self.opening, *self.steps])

    @property
    def has_unknown_actions(self) -> bool:
        return any(line.action == Action(UNKNOWN_ACTION) for line in self.steps)

    @property
    def level_count(self) -> int:
        return max(line.level_count for line in [self.opening, *self.steps])


def plays_in(lines: Iterable[Line]) -> list[Play]:
    """Raises `BadRecording`. A play may have no steps only if it is its guid's only one."""
    sessions = defaultdict(list)
    for line in lines:
        if line.state:
            sessions[line.game_id, line.guid].append(line)
    return [play for session in sessions.values() for play in _plays(_unmasked(session))]


def _unmasked(session: list[Line]) -> list[Line]:
    """One official harness writes RESET for every action, and leaves out the opening.

    The game moves on all the same, which no series of resets could bring about.
    """
    boards = {(line.frame_hash, line.levels_completed, line.state) for line in session}
    if len(boards) == 1 or not all(map(_is_reset, session)):
        return session
    return [
        line if _is_evident_reset(line, before) else replace(line, action=Action(UNKNOWN_ACTION))
        for before, line in zip([session[0], *session], session, strict=False)
    ]


def _is_evident_reset(line: Line, before: Line) -> bool:
    is_back = before.state != State.NOT_FINISHED or line.levels_completed < before.levels_completed
    return line.full_reset or (is_back and line.state == State.NOT_FINISHED)


def _plays(session: list[Line]) -> Iterator[Play]:
    first = session[0]
    has_opening = _is_reset(first) or first.action is None
    if first.levels_completed > (0 if has_opening else 1):
        raise BadRecording(first.number, "it begins in the middle of a game, so counts are unknown")
    play = Play(_as_opening(first) if has_opening else _opening_before(first))
    for line in session[has_opening:]:
        if _is_ignored(line, play.last):
            play.ignored += 1
        elif not _restarts_the_game(line, play.last):
            _check(line, play.last)
            play.steps.append(line)
        elif play.steps:
            yield play
            play = Play(_as_opening(line), play.number + 1)
        else:  # the toolkit opens a game itself, and most scripts then do so again
            play.opening = _as_opening(line)
    if play.steps or play.number == 1:
        yield play


def _is_reset(line: Line) -> bool:
    return line.action is not None and line.action.id == RESET


def _is_ignored(line: Line, before: Line) -> bool:
    """Such an answer has no frame, and arcengine wrongly says that no level is completed."""
    is_still_over = line.state == before.state != State.NOT_FINISHED
    return is_still_over and not (_is_reset(line) and line.frame_hash)


def _restarts_the_game(line: Line, before: Line) -> bool:
    # Not every server sets `full_reset`.
    is_evident = before.state == State.WIN or before.levels_completed > 0
    return _is_reset(line) and not line.levels_completed and (line.full_reset or is_evident)


def _check(line: Line, before: Line) -> None:
    if line.action is None:
        raise BadRecording(line.number, "it has no action_input")
    if before.state == State.WIN:
        raise BadRecording(line.number, "the game goes on after it was won")
    if line.levels_completed < before.levels_completed:
        fall = f"from {before.levels_completed} to {line.levels_completed}"
        raise BadRecording(line.number, f"the levels completed fall {fall} with no full reset")
    if _is_reset(line) and line.levels_completed > before.levels_completed:
        raise BadRecording(line.number, "a RESET completes a level, so actions were not recorded")


def _as_opening(line: Line) -> Line:
    return replace(line, action=Action(RESET))


def _opening_before(line: Line) -> Line:
    return replace(
        _as_opening(line),
        at=None,
        state=State.NOT_FINISHED,
        levels_completed=0,
        frames=pack_frames([]),
        frame_hash="",
    )
