"""A request that is turned down says why, and changes nothing."""

import pytest

from studyplatform.agents.models import Scorecard
from studyplatform.agents.services.keys import revoke_key
from studyplatform.play.models import LoggedAction
from tests.support import factories
from tests.support.api import Caller, ok, refusal
from tests.support.games import CLICK, LOSE, RESET, RIGHT, SPECIAL


@pytest.fixture
def playing(server):
    return Caller(server.url).start(factories.game_version())


def stored(playing):
    """How many actions and cards its key has."""
    key = playing.caller.key
    return LoggedAction.objects.filter(run__on_card__game__card__key=key).count(), key.cards.count()


def test_bad_bodies_name_their_cause(playing):
    send, post = playing.send, playing.caller.post

    def raw(data):
        return playing.caller.http.post(f"{playing.caller.url}/api/cmd/ACTION4", data=data)

    ids = f'"game_id": "{playing.game_id}", "guid": "{playing.guid}"'
    cases = [
        (send(CLICK, x=64, y=0), 400, "`x`: input should be less than 64"),
        (send(CLICK, x=0, y=-1), 400, "`y`: input should be greater than or equal to 0"),
        (send(CLICK, x=1.5, y=0), 400, "`x`"),
        (send(CLICK, x=1), 400, "missing `y`"),
        (send(RIGHT, guid=None), 400, "missing `guid`"),
        (send(RIGHT, guid=None, card_id=playing.card), 400, "missing `guid`"),
        (send(RESET, guid=None), 400, "missing `card_id`"),
        (send(RIGHT, guid="nothing"), 400, "guid nothing not found"),
        (send(RIGHT, guid="a\0b"), 400, "NUL"),
        (send(RIGHT, guid="\ud800"), 400, "`guid`"),
        (send(RIGHT, game_id="other"), 400, f"plays {playing.game_id}, not other"),
        (send(RIGHT, reasoning="x" * 16_383), 400, "16,385 bytes"),
        (send(RIGHT, reasoning="x" * 300_000), 413, "256 KB"),
        (post("cmd/RESET", game_id="none", card_id=playing.card), 400, "game none not found"),
        (post("cmd/RESET", card_id=playing.card), 400, "missing `game_id`"),
        (post("cmd/ACTION8"), 404, "no such route"),
        (playing.caller.get("cmd/RESET"), 405, "takes POST"),
        (playing.caller.get("games/a%00b"), 400, "NUL"),
        (playing.caller.get("games/none"), 404, "game none not found"),
        (raw("{"), 400, "not JSON"),
        (raw(b"\xff"), 400, "not JSON"),
        (raw("[" * 100_000), 400, "not JSON"),
        (raw("[]"), 400, "must be a JSON object"),
        (raw(""), 400, "must be a JSON object"),
        (raw(f'{{{ids}, "reasoning": NaN}}'), 400, "`reasoning`"),
        (raw(f'{{{ids}, "reasoning": {"[" * 500}{"]" * 500}}}'), 400, "nested"),
        (post("scorecard/open", opaque=["x" * 16_384]), 400, "`opaque`"),
        (post("scorecard/open", tags="one"), 400, "`tags`"),
        (post("scorecard/open", tags=["cut_off:x"]), 400, "cut_off tag"),
        (post("scorecard/open", release="none"), 400, "No release 'none' is offered"),
        (post("scorecard/close"), 400, "missing `card_id`"),
        (post("scorecard/close", card_id=playing.card, usage={}), 400, "usage.input_tokens"),
    ]
    for response, status, cause in cases:
        assert refusal(response)[0] == status, (cause, response.text)
        assert cause in refusal(response)[1]
    assert stored(playing) == (1, 1)
    assert ok(send(RIGHT, reasoning="x" * 16_382))["state"] == "NOT_FINISHED"


def test_a_key_reaches_nothing_of_another(server, playing):
    other = Caller(server.url)
    assert refusal(playing.send(RIGHT, through=other))[0] == 400
    assert refusal(playing.send(RESET, through=other, card_id=playing.card))[0] == 400
    assert refusal(other.get(f"scorecard/{playing.card}"))[0] == 404
    assert refusal(other.get(f"scorecard/{playing.card}/{playing.game_id}"))[0] == 404
    assert refusal(other.post("scorecard/close", card_id=playing.card))[0] == 404
    for secret in ("", "sp_wrong", "é"):
        assert refusal(playing.send(RIGHT, through=Caller(server.url, secret)))[0] == 401
    assert stored(playing) == (1, 1)
    assert playing.caller.close(playing.card)["total_actions"] == 0


def test_after_a_game_over_only_a_reset_is_taken(playing):
    playing.play([LOSE])
    response = playing.send(RIGHT)
    assert (response.status_code, response.json()["error"]) == (400, "GAME_NOT_STARTED_ERROR")
    assert stored(playing) == (2, 1)
    assert playing.play([RESET, RIGHT])["state"] == "NOT_FINISHED"


def test_a_closed_card_can_only_be_read(playing):
    playing.play([RIGHT])
    closed = playing.caller.close(playing.card)
    for response in (
        playing.send(RIGHT),
        playing.send(RESET),
        playing.send(RESET, card_id=playing.card),
        playing.caller.post("scorecard/close", card_id=playing.card),
    ):
        assert response.status_code in (400, 404)
        assert "is closed: its agent closed it" in refusal(response)[1]
    assert stored(playing) == (2, 1)
    assert ok(playing.caller.get(f"scorecard/{playing.card}")) == closed


def test_a_revoked_key_takes_no_further_action(playing):
    playing.play([RIGHT])
    revoke_key(playing.caller.key, actor=None)
    assert refusal(playing.send(RIGHT))[0] in (400, 401)
    assert refusal(playing.caller.get("games")) == (401, "This key has been revoked.")
    assert stored(playing) == (2, 1)
    assert Scorecard.objects.get(token=playing.card).closing == "revoked"


def test_anonymous_keys_are_off_unless_turned_on(server):
    status, message = refusal(Caller(server.url, "").get("games/anonkey"))
    assert (status, "no anonymous keys" in message) == (403, True)


def test_a_fault_ends_its_run_and_keeps_the_levels_before_it(server):
    playing = Caller(server.url).start(factories.game_version("raise KeyError('the rule')"))
    playing.play([RIGHT] * 3)
    status, message = refusal(playing.send(SPECIAL))
    assert (status, "platform fault" in message, "the rule" in message) == (400, True, False)
    assert playing.caller.close(playing.card)["total_levels_completed"] == 1
