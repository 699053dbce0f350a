"""Turns recordings into runs, each with its log."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256

from django.utils import timezone

from studyplatform.datasets.imports.incoming import Incoming, IncomingRun, Log, file_label
from studyplatform.engine.contract import State
from studyplatform.engine.recordings import Play, plays_in
from studyplatform.files import BadFile, Source
from studyplatform.play.models import EndReason, Reason, Replay, Verdict
from studyplatform.play.services.imports import CountedRun
from studyplatform.scoring.recordings import UNKNOWN_KINDS, OnBytes, counts_of, naming, recording_in


def read_recorded_runs(source: Source, incoming: Incoming, on_bytes: OnBytes) -> None:
    recording = recording_in(source, on_bytes)
    with naming(source):
        plays = plays_in(recording.lines)
    if recording.is_simulated:
        raise BadFile(
            f"{source.name} is marked simulated, and simulated runs are imported only in a whole "
            "dataset"
        )
    if recording.is_cut_short:
        incoming.note("The last line is cut short, and was left out", source.name)
    if any(play.has_reasoning for play in plays):
        remark = "Runs whose actions carry reasoning, as an agent’s do, will not count"
        incoming.note(remark, source.name)
    if any(play.has_unknown_actions for play in plays):
        incoming.note(UNKNOWN_KINDS, source.name)
    if not plays:
        incoming.note("Passed over, as no game is played in it", source.name)
    if ignored := sum(play.ignored for play in plays):
        remark = "Actions sent after a game over or a win are not counted"
        incoming.note(remark, f"{ignored:,} in {source.name}")
    if any(play.number > 1 for play in plays):
        remark = "The game was restarted from its first level, and the later plays are repeats"
        incoming.note(remark, source.name)
    sessions = Counter(play.opening.game_id for play in plays if play.number == 1)
    if any(count > 1 for count in sessions.values()):
        remark = "One game has several guids, and each counts as another player’s run"
        incoming.note(remark, source.name)
    incoming.runs += [_incoming_run(source, play, incoming) for play in plays]


def log_of(play: Play) -> Log:
    lines = [play.opening, *play.steps]
    return [
        {
            "number": number,
            "action_id": action.id,
            "data": dict(action.data) or None,
            "level": before.levels_completed + 1,
            "received_at": at,
            "state": str(line.state),
            "levels_completed": line.levels_completed,
            "available_actions": line.available_actions,
            "frame_hash": line.frame_hash,
            "frames": line.frames,
        }
        for number, (before, line, at) in enumerate(
            zip([play.opening, *lines], lines, moments_of(play), strict=False)
        )
        if (action := line.action)
    ]


def moments_of(play: Play) -> Iterator[datetime]:
    """A time for every line. One that has none takes its neighbour's."""
    lines = [play.opening, *play.steps]
    at = next((line.at for line in lines if line.at), timezone.now())
    for line in lines:
        yield (at := line.at or at)


def _incoming_run(source: Source, play: Play, incoming: Incoming) -> IncomingRun:
    game, levels = incoming.spelling_of(play.opening.game_id), counts_of(play)
    where = f"{source.name}, line {play.opening.number}"
    most = incoming.installed.get(game) or play.level_count or incoming.most_levels_of(game)
    if play.last.levels_completed > most:
        raise BadFile(f"{where}: it completes more levels than the {most} that {game} has")
    seed = incoming.seed if play.opening.seed is None else play.opening.seed
    verdict, reason = _verdict_on(play)
    moments = list(moments_of(play))
    run = CountedRun(
        source_id=_id_of(play),
        source_file=file_label(source.name),
        game_identifier=game,
        seed=seed,
        levels=levels[:most],
        verdict=verdict,
        verdict_reasons=[reason],
        end_reason=EndReason.WON if play.last.state == State.WIN else EndReason.IMPORTED,
        replay=Replay.ELSEWHERE,
        started_at=moments[0],
        ended_at=moments[-1],
    )
    return IncomingRun(run, where, incoming.logs.put(log_of(play)), level_count=play.level_count)


def _verdict_on(play: Play) -> tuple[Verdict, Reason]:
    if play.number > 1:
        return Verdict.REPEAT, Reason.RESTARTED
    if play.has_reasoning:
        return Verdict.DOUBTFUL, Reason.REASONING
    return Verdict.IMPORTED, Reason.RECORDING


def _id_of(play: Play) -> str:
    """The same whatever the file is called, so that importing it again adds nothing."""
    name = play.opening.guid
    if not name:
        course = [
            (line.at, line.action.id, line.action.data, line.levels_completed)
            for line in [play.opening, *play.steps]
            if line.action
        ]
        name = sha256(json.dumps(course, default=str).encode()).hexdigest()[:20]
    return name if play.number == 1 else f"{name}#{play.number}"
