import io
import json
import re

import pytest

from studyplatform.engine.contract import UNKNOWN_ACTION, Action, State
from studyplatform.engine.frames import unpack_frames
from studyplatform.engine.recordings import BadRecording, lines, plays_in, read_recording
from tests.support.imports import answer, as_lines, played

CLEAN = as_lines(played())
COURSE = [(1, 0), (2, 1), (6, 1), (1, 1), (0, 1), (7, 1), (2, 2), (1, 2)]


def plays(content):
    content = content if isinstance(content, bytes) else content.encode()
    return plays_in(read_recording(io.BytesIO(content)).lines)


def course(play):
    return [(line.action.id, line.levels_completed) for line in play.steps]


def named(text):
    return re.sub(r'"id": (\d)', r'"id": "ACTION\1"', text).replace("ACTION0", "RESET")


DIALECTS = {
    "clean": CLEAN,
    "named actions": named(CLEAN),
    "printed enums": named(CLEAN).replace('"id": "', '"id": "GameAction.'),
    "ids with a point": re.sub(r'("id": \d)', r"\1.0", CLEAN),
    "scores": CLEAN.replace("levels_completed", "score").replace("win_levels", "win_score"),
    "no opening": as_lines(played()[1:]),
    "an unnamed opening": as_lines([answer(0, action_input=None), *played()[1:]]),
    "opened twice": as_lines([played()[0], *played()]),
    "no frames": CLEAN.replace('"frame"', '"other"'),
    "sent after a game over": as_lines(
        [*played()[:5], answer(2, 0, "GAME_OVER", frame=[]), *played()[5:]]
    ),
    "a summary": as_lines([*played(), {"won": 0, "cards": {"ab12-v1": {}}}]),
    "an agent's notes": as_lines([{"tokens": 5}, *played()]),
    "cut short": CLEAN + CLEAN[:70],
    "no envelope": "\n".join(map(json.dumps, played())),
    "Windows": CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_play(dialect):
    [play] = plays(DIALECTS[dialect])
    assert (course(play), play.level_count) == (COURSE, 3)
    assert play.steps[2].action == Action.click(3, 9)


def test_a_file_may_end_anywhere_in_its_last_line():
    last = as_lines([answer(1, 2, guid="zoë")]).replace("\\u00eb", "ë").encode()
    for length in range(len(last) - 1):
        assert [course(play) for play in plays(CLEAN.encode() + last[:length])] == [COURSE]


def test_frames_states_and_times_are_kept():
    [play] = plays(CLEAN)
    line = play.steps[3]
    assert [frame.tolist() for frame in unpack_frames(line.frames)] == [[[1, 1], [0, 15]]]
    assert (line.state, (line.at - play.opening.at).seconds) == (State.GAME_OVER, 4)


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_restart_of_the_whole_game_begins_another_play(is_marked):
    first, second = plays(as_lines([*played(), answer(0, full_reset=is_marked), answer(1, 1)]))
    assert (course(first), course(second), second.number) == (COURSE, [(1, 1)], 2)


def test_where_every_id_is_0_only_the_resets_that_show_are_resets():
    masked = [data | {"action_input": {"id": 0, "data": {}}} for data in played()]
    expected = [(action and UNKNOWN_ACTION, levels) for action, levels in COURSE]
    for recorded in (masked, masked[1:]):
        assert [course(play) for play in plays(as_lines(recorded))] == [expected]
    assert len(plays(as_lines([*masked, answer(0), answer(0, 1)]))) == 2


def test_resets_that_change_nothing_are_not_taken_for_unknown_actions():
    [play] = plays(as_lines([answer(0)] * 3))
    assert course(play) == [(0, 0), (0, 0)]


def test_interleaved_sessions_are_kept_apart():
    mixed = [each for data in played() for each in (data, data | {"guid": "g2"})]
    assert [course(play) for play in plays(as_lines(mixed))] == [COURSE, COURSE]


REFUSED = {
    "line 9: it is not a JSON object": CLEAN[:-2] + ",}",
    "line 2: it is not a JSON object": CLEAN.replace("\n", "\n{oops\n", 1),
    "line 1: it is not a JSON object": "# My run\n" + CLEAN,
    "line 1: this is an unknown format": "run,game\n",
    "line 10: it is not a JSON object": CLEAN + "run,game\n",
    "line 10: it is not of the form": CLEAN + '{"data": 1}',
    "line 10: it is nested more than 200 deep": CLEAN + '{"data":' + "[" * 10**5,
    "line 1: game_id is '../a'": as_lines([answer(0, game_id="../a")]),
    "line 1: state is 'LOST'": as_lines([answer(0, state="LOST")]),
    "line 1: seed is -1": as_lines([answer(0, seed=-1)]),
    "line 2: action_input.id is 9": as_lines([answer(0), answer(9)]),
    "line 1: levels_completed (or score) is missing": as_lines([answer(0, levels_completed=None)]),
    "line 1: frame is [[[1], [1, 2]]]": as_lines([answer(0, frame=[[[1], [1, 2]]])]),
    "line 1: it begins in the middle": as_lines(played()[7:]),
    "line 10: the levels completed fall from 2 to 1": as_lines([*played(), answer(1, 1)]),
    "line 3: a RESET completes a level": as_lines([answer(0), answer(1), answer(0, 1)]),
    "line 3: the game goes on after it was won": as_lines(
        [answer(0), answer(1, 1, "WIN"), answer(1, 1)]
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_recording_that_cannot_be_counted_is_refused_at_its_line(cause):
    with pytest.raises(BadRecording, match=re.escape(cause)):
        plays(REFUSED[cause])


def test_reading_stops_at_the_limits_of_length():
    with pytest.raises(BadRecording, match="line 1: it is longer than 16 MB"):
        plays(b" " * (lines.MAX_LINE_LENGTH + 1))
    with pytest.raises(BadRecording, match="may have 200,000 lines"):
        plays(CLEAN + "\n" * lines.MAX_LINES)
