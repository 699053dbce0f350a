"""Finds the scorecard, or the recorded plays, in the files that someone names."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from studyplatform.agents.offline.cards import Card
from studyplatform.agents.offline.sheet import ReportedRun
from studyplatform.datasets.imports.recordings import UNKNOWN_KINDS, counts_of, naming, recording_in
from studyplatform.engine.contract import State
from studyplatform.engine.recordings import Play, plays_in
from studyplatform.files import BadFile, Source, sources_in, text_of

type Remark = Callable[[str], None]

_HEAD = 2**17
_RECORDINGS = {".jsonl", ".ndjson"}


@contextmanager
def files_in(paths: Iterable[Path]) -> Iterator[list[Source]]:
    with sources_in(paths, scratch=Path(tempfile.gettempdir())) as sources:
        yield sources


def card_among(sources: Sequence[Source]) -> Card | None:
    """One that lies in a folder of recordings is passed over, like any other file there."""
    for source in sources:
        if (source.is_named or len(sources) == 1) and _is_card(source):
            if len(sources) > 1:
                raise BadFile(f"{source.name} is a scorecard, so it must be scored by itself")
            return _read_card(source)
    return None


def recorded_plays(sources: Sequence[Source], remark: Remark) -> Iterator[tuple[str, Play]]:
    """Each with its file's name, one file in memory at a time. Raises `BadFile`."""
    found = False
    for source in sources:
        if not (source.is_named or _is_recording(source)):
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


def run_of(play: Play) -> ReportedRun:
    completed = [count.actions for count in counts_of(play) if count.completed]
    return ReportedRun(
        game=play.opening.game_id,
        completed=completed,
        levels_completed=len(completed),
        level_count=play.level_count,
        actions=len(play.steps),
        won=play.last.state == State.WIN,
        seed=play.opening.seed,
    )


def _is_recording(source: Source) -> bool:
    first_line = source.opening(_HEAD).partition("\n")[0]
    return source.place.suffix.lower() in _RECORDINGS or '"action_input"' in first_line


def _is_card(source: Source) -> bool:
    start = source.opening(_HEAD)
    if '"level_actions"' in start and '"action_input"' not in start:
        return True
    return not _is_recording(source) and (
        source.place.suffix.lower() == ".json" or '"environments"' in start
    )


def _read_card(source: Source) -> Card:
    with source.open() as file:
        try:
            document = json.loads(text_of(source.name, file.read()))
        except json.JSONDecodeError as error:
            raise BadFile(f"{source.name}, line {error.lineno}: not JSON ({error.msg})") from None
        except (ValueError, RecursionError):
            raise BadFile(f"{source.name} cannot be read as JSON") from None
    return Card.read(document, source.name)
