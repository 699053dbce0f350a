"""Finds the recorded plays in the files that someone names, and counts their levels."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from studyplatform.engine.contract import RESET, Action, State
from studyplatform.engine.recordings import (
    BadRecording,
    Play,
    Recording,
    UnknownFormat,
    plays_in,
    read_recording,
)
from studyplatform.files import BadFile, OtherFormat, Source, sources_in
from studyplatform.scoring.cards import AgentRun
from studyplatform.scoring.counts import CountedAction, LevelCount, count_levels

type OnBytes = Callable[[int], None]
type Remark = Callable[[str], None]

HEAD = 2**17  # the characters that tell what kind of file it is
UNKNOWN_KINDS = (
    "Every action is written as id 0, as an agent harness does, so the actions are counted "
    "but their kinds are unknown"
)


def files_in(paths: Iterable[Path]) -> AbstractContextManager[list[Source]]:
    return sources_in(paths, scratch=Path(tempfile.gettempdir()))


def is_recording(source: Source) -> bool:
    first_line = source.opening(HEAD).partition("\n")[0]
    return source.place.suffix.lower() in (".jsonl", ".ndjson") or '"action_input"' in first_line


def recorded_plays(sources: Sequence[Source], remark: Remark) -> Iterator[tuple[str, Play]]:
    """Each with its file's name, one file in memory at a time. Raises `BadFile`."""
    found = False
    for source in sources:
        if not (source.is_named or is_recording(source)):
            continue
        recording = recording_in(source, lambda _: None)
        with naming(source):
            plays = plays_in(recording.lines)
        if recording.is_cut_short:
            remark(f"{source.name}: the last line is cut short, and was left out.")
        if recording.is_simulated:
            remark(f"{source.name} is marked simulated.")
        if ignored := sum(play.ignored for play in plays):
            remark(f"{source.name}: actions after a game over or a win, left out: {ignored:,}.")
        if any(play.has_unknown_actions for play in plays):
            remark(f"{source.name}: {UNKNOWN_KINDS}.")
        if not plays and len(sources) > 1:
            remark(f"{source.name}: no game is played in it.")
        found |= bool(plays)
        yield from ((source.name, play) for play in plays)
    if not found:
        where = sources[0].name if len(sources) == 1 else "these files"
        raise BadFile(f"No recorded game was found in {where}.")


def recording_in(source: Source, on_bytes: OnBytes) -> Recording:
    with source.open() as file, naming(source):
        return read_recording(file, lambda: on_bytes(file.tell()))


@contextmanager
def naming(source: Source) -> Iterator[None]:
    try:
        yield
    except UnknownFormat:
        raise unknown_format(source) from None
    except BadRecording as error:
        raise BadFile(f"{source.name}, {error}") from None


def unknown_format(source: Source) -> OtherFormat:
    return OtherFormat(
        f"{source.name} is in an unknown format; a recording has one JSON object a line, "
        "with game_id and action_input"
    )


def counts_of(play: Play) -> list[LevelCount]:
    began = next((line.at for line in [play.opening, *play.steps] if line.at), None)
    steps = (
        CountedAction(
            line.levels_completed,
            line.action == Action(RESET),
            (line.at - began).total_seconds() if line.at and began else None,
        )
        for line in play.steps
    )
    counts = count_levels(steps, won=play.last.state == State.WIN)
    if counts and not play.opening.at:  # nothing says when the first level began
        counts[0] = replace(counts[0], seconds=None)
    return counts


def run_of(play: Play) -> AgentRun:
    completed = [count.actions for count in counts_of(play) if count.completed]
    return AgentRun(
        game=play.opening.game_id,
        completed=completed,
        levels_completed=len(completed),
        level_count=play.level_count,
        actions=len(play.steps),
        won=play.last.state == State.WIN,
        seed=play.opening.seed,
    )
