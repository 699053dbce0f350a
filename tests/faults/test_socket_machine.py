"""Seeded walks through the socket protocol, on a real server, against a model of its manual.

TEST_SOCKET_WALKS sets their number.
"""

import json
import os
import socket
from collections import Counter
from functools import partial

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from websockets.exceptions import ConnectionClosed

from studyplatform.play.services import pauses
from studyplatform.privacy.withdrawal import withdraw
from tests.support import factories, games
from tests.support.games import ANIMATE, CLICK, LEFT, LOSE, RESET, RIGHT, SPECIAL, UNDO
from tests.support.protocol_model import Model
from tests.support.sockets import Tab

WALKS = int(os.environ.get("TEST_SOCKET_WALKS", "6"))
CAPS = (None, 12, 40)
# No reset clears SHARED, so a step that was taken twice, or not stored, shows in a later frame.
COUNTING = "SHARED.append(1); cells[20, len(SHARED) % 64] = 12"

_places = st.integers(0, 63)
MOVES = st.sampled_from([SPECIAL, RIGHT, RESET, ANIMATE, LEFT, LOSE]).map(lambda each: (each,))
MOVES |= st.tuples(st.just(CLICK), _places, _places)
FLAWS = st.sampled_from(
    [
        {"action": 8},
        {"action": "4"},
        {"action": CLICK},
        {"action": CLICK, "x": 64, "y": 0},
        {"x": 1, "y": 1},
        {"n": 0},
        {"n": 1.5},
        {"type": "undo"},
        {"think_ms": -1},
        {"unknown": 1},
    ]
)


class Walk(RuleBasedStateMachine):
    def __init__(self, server, studies, met):
        super().__init__()
        self.server, self.studies, self.met = server, studies, met
        self.tab, self.old_tabs = None, []

    @initialize(cap=st.sampled_from(CAPS))
    def begin(self, cap):
        self.run = factories.run(factories.participant(self.studies[cap]))
        self.model = Model(games.source(COUNTING), "Line", cap)
        self._open()

    def teardown(self):
        if self.tab:
            self.tab.__exit__()

    @rule(moves=st.lists(MOVES, min_size=1, max_size=3))
    def act(self, moves):
        for move in moves:
            self._attempt(self.model.n + 1, move)

    @rule(times=st.integers(1, 2))
    def reset(self, times):
        self.act([(RESET,)] * times)

    @rule()
    def complete_a_level(self):
        self.act([(RESET,)] * (self.model.state == "GAME_OVER") + [(RIGHT,)] * 3)

    @precondition(lambda self: self.model.n >= 16)
    @rule()
    def head_for_the_win(self):
        for _ in range(3):
            self.complete_a_level()

    @precondition(lambda self: self.model.n)
    @rule(back=st.integers(0, 5), other=st.none() | MOVES)
    def resend(self, back, other):
        n = max(1, self.model.n - back)
        self._attempt(n, other or self.model.moves[n - 1])

    @rule(gap=st.integers(2, 1000), move=MOVES)
    def skip_ahead(self, gap, move):
        self._attempt(self.model.n + gap, move)

    @rule()
    def take_an_unavailable_action(self):
        self._attempt(self.model.n + 1, (UNDO,))

    @rule(flaw=FLAWS | st.sampled_from(["", "{", "[]", "null", b"\0"]))
    def send_a_malformed_message(self, flaw):
        is_raw = not isinstance(flaw, dict)
        self.tab.socket.send(flaw if is_raw else json.dumps(self._valid_message() | flaw))
        self._expect_refusal({"malformed"})

    @rule(length=st.sampled_from([1025, 40_000]))
    def send_an_oversized_message(self, length):
        self.tab.socket.send(json.dumps(self._valid_message()).ljust(length))
        self._expect_refusal({"too_large"})

    @rule()
    def ping(self):
        self.tab.socket.send('{"type": "ping"}')
        assert self._reply() == {"type": "pong"}

    @rule(move=MOVES)
    def cut_the_link_before_the_answer(self, move):
        n = self.model.n + 1
        self._send(n, move)
        self.tab.socket.socket.shutdown(socket.SHUT_RDWR)
        self.tab.__exit__()
        self.tab = Tab(self.server, self.run, tab=self.tab.id, reconnect=True)
        if self.tab.first.get("n") == n:
            assert not self.model.refusals(n, move)
            self.model.take(move)
            self.met["stored behind a cut link"] += 1
        self._expect_board()
        self._attempt(n, move)

    @rule()
    def take_over_in_a_second_tab(self):
        with self.tab as old:
            self._open()
            self._expect_dismissal(old, self._reply(old))
        self.old_tabs.append(old.id)

    @precondition(lambda self: self.old_tabs)
    @rule(back=st.integers(1, 3))
    def reconnect_an_old_tab(self, back):
        with Tab(self.server, self.run, tab=self.old_tabs[-back:][0], reconnect=True) as old:
            self._expect_dismissal(old, old.first)

    @rule(move=MOVES)
    def pause_or_resume(self, move):
        (pauses.resume_run if self.model.paused else pauses.pause_run)(self.run.pk)
        self.model.paused = not self.model.paused
        self.act([move])

    @precondition(lambda self: self.model.paused)
    @rule()
    def resume(self):
        self.pause_or_resume((SPECIAL,))

    @precondition(lambda self: self.model.n >= 8 and not self.model.withdrawn)
    @rule(move=MOVES)
    def withdraw(self, move):
        self.met["withdrawal in play"] += not self.model.ended
        withdraw(self.run.participant, actor=None)
        self.model.withdraw()
        self.act([move])

    @invariant()
    def the_log_holds_the_acknowledged_actions_and_no_other(self):
        rows = self.run.actions.order_by("number").values_list("number", "action_id", "data")
        stored = [(n, (action, *(data[k] for k in "xy" if data))) for n, action, data in rows]
        assert stored == list(enumerate([(RESET,), *self.model.moves]))
        self.run.refresh_from_db(fields=["action_count", "ended_at", "holder"])
        assert (self.run.action_count, self.run.holder) == (self.model.n, self.tab.id)
        assert bool(self.run.ended_at) == bool(self.model.ended)

    def _open(self):
        self.tab = Tab(self.server, self.run)
        self._expect_board()

    def _valid_message(self):
        return {"type": "act", "n": self.model.n + 1, "action": RIGHT}

    def _send(self, n, move):
        self.tab.send(move if move[0] == CLICK else move[0], n)

    def _attempt(self, n, move):
        self._send(n, move)
        if codes := self.model.refusals(n, move):
            assert self._expect_refusal(codes)["n"] == n
            return
        is_new = n > self.model.n
        if is_new:
            self.model.take(move)
            self.met[self.model.ended or self.model.state] += 1
            self.met["cap"] += n == self.model.cap
        else:
            self.met["resend"] += 1
        answer = self._reply()
        self._expect_frames(answer, "answer", n)
        if is_new:
            assert _status_in(answer) == self.model.run_status

    def _reply(self, tab=None):
        """A `standing` message comes when the server notices a change, so it may fall anywhere."""
        while (message := (tab or self.tab).receive())["type"] == "standing":
            assert message.get("ended") in (None, self.model.ended)
        return message

    def _expect_board(self):
        self._expect_frames(self.tab.first, "board", self.model.n)
        assert _status_in(self.tab.first) == self.model.run_status

    def _expect_frames(self, message, kind, n):
        expected = self.model.answers[n] | {"type": kind, "n": n}
        assert {name: message.get(name) for name in expected} == expected, message.get("code")

    def _expect_refusal(self, codes):
        message = self._reply()
        assert (message["type"], "frames" in message) == ("refused", False)
        assert message["code"] in codes
        self.met[message["code"]] += 1
        return message

    def _expect_dismissal(self, tab, message):
        assert (message["type"], message.get("code")) == ("refused", "taken_over")
        with pytest.raises(ConnectionClosed) as closed:
            tab.receive()
        assert closed.value.rcvd.code == 4000
        self.met["taken_over"] += 1


TOUR = [
    lambda walk: walk.act([(SPECIAL,), (LOSE,), (RIGHT,), (RESET,)]),
    lambda walk: walk.resend(2, None),
    lambda walk: walk.resend(0, (LEFT,)),
    lambda walk: walk.skip_ahead(2, (RIGHT,)),
    lambda walk: walk.send_a_malformed_message({"unknown": 1}),
    lambda walk: walk.send_an_oversized_message(1025),
    lambda walk: walk.cut_the_link_before_the_answer((SPECIAL,)),
    lambda walk: walk.pause_or_resume((SPECIAL,)),
    Walk.take_over_in_a_second_tab,
    lambda walk: walk.reconnect_an_old_tab(1),
    Walk.resume,
]


def _status_in(message):
    return {name: message[name] for name in ("paused", "ended") if name in message}


@pytest.fixture
def new_walk(server):
    version = factories.game_version(COUNTING)
    studies = {cap: factories.specified_study(version, games={"action_cap": cap}) for cap in CAPS}
    return partial(Walk, server, studies)


@pytest.mark.slow
def test_the_server_follows_the_protocol_whatever_a_client_does(new_walk):
    met = Counter()
    run_state_machine_as_test(
        partial(new_walk, met),
        settings=settings(
            max_examples=WALKS,
            stateful_step_count=30,
            phases=[Phase.generate],  # shrinking against a server takes minutes
            suppress_health_check=[HealthCheck.too_slow],
        ),
    )
    assert met["NOT_FINISHED"]


# Hypothesis also draws on constants in our source, so any edit may change the seeded walks.
@pytest.mark.parametrize(
    ("cap", "end", "ending"),
    [
        (None, Walk.head_for_the_win, "won"),
        (12, Walk.head_for_the_win, "cap"),
        (None, lambda walk: walk.withdraw((RIGHT,)), "withdrawal in play"),
    ],
    ids=["win", "cap", "withdrawal"],
)
def test_a_fixed_walk_meets_each_refusal_and_each_ending(new_walk, cap, end, ending):
    walk = new_walk(Counter())
    walk.begin(cap)
    try:
        for step in [*TOUR, end, *TOUR]:
            step(walk)
            walk.the_log_holds_the_acknowledged_actions_and_no_other()
    finally:
        walk.teardown()
    refusals = {"malformed", "too_large", "unavailable", "out_of_order", "paused", "taken_over"}
    assert set(+walk.met) >= refusals | {"GAME_OVER", "resend", ending}
