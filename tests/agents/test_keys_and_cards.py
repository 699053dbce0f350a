import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.management import CommandError
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from studyplatform.agents.denials import BadKey, Invalid, TooFast
from studyplatform.agents.games import playable_games
from studyplatform.agents.models import ApiKey, Scorecard, SetResult
from studyplatform.agents.queries import sets_among
from studyplatform.agents.services import cards, keys
from studyplatform.agents.services.keys import draw_allowance
from studyplatform.agents.services.results import store_results
from studyplatform.agents.services.runs import game_to_start
from studyplatform.api.scorecards import score_card
from studyplatform.play.models import Heartbeat, Run
from studyplatform.play.services.clock import beat
from studyplatform.results.releases.services import make_release
from tests.support import agents, factories
from tests.support.commands import output_of, remarks_of
from tests.support.games import RIGHT, WINNING
from tests.support.sockets import level_counts

pytestmark = pytest.mark.django_db


def test_the_command_prints_a_key_and_nothing_else_and_stores_only_its_hash():
    (secret,) = output_of("api_key", "Our agent").splitlines()
    key = keys.key_with(secret)
    assert (key.name, key.rate) == ("Our agent", 600)
    assert secret not in str(ApiKey.objects.values().get(pk=key.pk))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "1 to 80"),
        (["a", "--rate", "-1"], "whole number"),
        (["a", "--cut-off", "nan"], "from 1 to 1000"),
        (["a", "--grant", "none"], "no game 'none'"),
        (["a", "--release", "none"], "no release 'none'"),
    ],
)
def test_the_command_names_a_mistake(arguments, cause):
    before = ApiKey.objects.count()
    with pytest.raises(CommandError, match=cause):
        output_of("api_key", *arguments)
    assert ApiKey.objects.count() == before


def test_an_anonymous_key_sees_public_games_only_and_ends_with_the_setting(settings, monkeypatch):
    settings.ANONYMOUS_KEYS = True
    public, _ = factories.game_version(), factories.game_version()
    public.game.visibility = "public"
    public.game.save()
    new = keys.make_anonymous_key()
    offered = [offer.version for offer in playable_games(new.key, None)]
    assert public in offered
    assert {version.game.visibility for version in offered} == {"public"}
    monkeypatch.setattr(keys, "ANONYMOUS_KEYS_PER_HOUR", 1)
    with pytest.raises(TooFast):
        keys.make_anonymous_key()
    settings.ANONYMOUS_KEYS = False
    with pytest.raises(BadKey):
        keys.key_with(new.secret)


def test_only_the_newest_version_is_listed_and_a_later_game_is_not_on_the_card():
    old = factories.game_version()
    new = factories.game_version(name=old.game.name)
    card = agents.card()
    assert game_to_start(card.key, card.token, old.game.name, restarts=False).version == new
    assert not game_to_start(card.key, card.token, old.identifier, restarts=False).listed
    with pytest.raises(Invalid, match="when it was opened"):
        game_to_start(card.key, card.token, factories.game_version().identifier, restarts=False)


def test_a_minutes_worth_goes_at_once_and_later_requests_wait_their_turn(monkeypatch):
    key, now = agents.key(rate=120), timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    drawn = [draw_allowance(key.pk) for _ in range(70)]
    waits = [(each.turn_at - now).total_seconds() for each in drawn for _ in range(each.requests)]
    assert max(waits[:120]) <= 0
    assert waits[120:] == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    now += timedelta(hours=1)
    assert sum(draw_allowance(key.pk).requests for _ in range(70)) == 130


def test_an_idle_card_closes_but_an_outage_is_not_idleness(settings):
    settings.CARD_IDLE_MINUTES = 15
    version = factories.game_version()
    card = agents.card()
    run = agents.play(card, version, [RIGHT] * 4)

    def move_back(minutes):
        back = timedelta(minutes=minutes)
        Scorecard.objects.update(opened_at=F("opened_at") - back)
        moments = ("created_at", "started_at", "abandon_at", "paused_until")
        Run.objects.filter(pk=run.pk).update(**{name: F(name) - back for name in moments})

    move_back(20)
    Heartbeat.objects.update_or_create(
        pk=1, defaults={"at": timezone.now() - timedelta(minutes=10)}
    )
    beat()
    cards.close_idle_cards()
    assert Scorecard.objects.get(pk=card.pk).closed_at is None
    move_back(6)
    cards.close_idle_cards()
    assert Scorecard.objects.get(pk=card.pk).closing == "idle"
    run.refresh_from_db()
    assert (run.end_reason, run.levels.count()) == ("card_closed", 2)


@pytest.mark.parametrize(
    "close", [agents.close, lambda card: keys.revoke_key(card.key, actor=None)]
)
def test_closing_many_runs_gives_way_between_transactions(close, monkeypatch):
    version, card = factories.game_version(), agents.card()
    for _ in range(3):
        agents.play(card, version, [RIGHT])
    playing = Run.objects.filter(on_card__game__card=card, ended_at=None)
    outside, pauses = len(connection.atomic_blocks), []

    def pause(seconds):
        pauses.append((len(connection.atomic_blocks), playing.count()))

    monkeypatch.setattr(cards, "_TURN_SECONDS", 0)
    monkeypatch.setattr(cards, "_BATCH_RUNS", 1)
    # Only its own clock: other threads sleep too.
    monkeypatch.setattr(cards, "time", SimpleNamespace(sleep=pause, monotonic=time.monotonic))
    close(card)
    assert pauses == [(outside, 2), (outside, 1)]
    assert not playing.exists()
    assert Scorecard.objects.get(pk=card.pk).closed_at


def test_closing_a_card_takes_no_query_per_run_and_counts_each_apart():
    version = factories.game_version()

    def close_after(lengths):
        card = agents.card()
        played = [agents.play(card, version, [RIGHT] * length) for length in lengths]
        with CaptureQueriesContext(connection) as queries:
            agents.close(card)
        return len(queries), [level_counts(run) for run in played]

    for_one, _ = close_after([1])
    assert close_after([4, 1, 2]) == (
        for_one,
        [[(1, 3, True), (2, 1, False)], [(1, 1, False)], [(1, 2, False)]],
    )


def test_a_card_refuses_a_version_that_its_release_would_leave_without_baselines():
    released = factories.game_version()
    study = factories.study(released)
    factories.played(study, WINNING)
    keys.offer_release(make_release(study, "v1", actor=None), actor=None)
    newer = factories.game_version(name=released.game.name)
    unreleased = [factories.game_version(name="other") for _ in range(2)]
    card = agents.card(release=study.slug, competition=True)

    def start(game_id):
        return game_to_start(card.key, card.token, game_id, restarts=False).version

    with pytest.raises(Invalid, match=f"has baselines for {released.identifier}"):
        start(newer.identifier)
    assert start(released.game.name) == released
    assert [start(version.identifier) for version in unreleased] == unreleased


def released_game(visibility):
    version = factories.game_version()
    version.game.visibility = visibility
    version.game.save()
    study = factories.study(version)
    factories.played(study, WINNING)
    keys.offer_release(make_release(study, "v1", actor=None), actor=None)
    return version, study.slug


def test_a_key_that_cannot_play_its_release_is_told_which_grant_it_lacks():
    version, slug = released_game("held_out")
    command, name = ("api_key", "Ours", "--release", slug), version.game.name
    assert f"They need --grant {name}." in remarks_of(*command)
    assert "They need" not in remarks_of(*command, "--grant", name)


@pytest.mark.parametrize(("tags", "expected"), [(["practice"], 100), ([], 50)])
def test_only_a_practice_game_stays_out_of_a_pinned_cards_mean(tags, expected):
    version, slug = released_game("study_only")
    other = factories.game_version(tags=tags)
    card = agents.card(release=slug)
    for played in (version, other):
        agents.play(card, played, WINNING)
    assert score_card(agents.close(card)).score == pytest.approx(expected)


def test_the_leaderboard_opens_on_a_set_that_has_scores():
    version, slug = released_game("held_out")
    without_baseline = factories.game_version()
    card = agents.card(agents.key(grants=[version.game]), release=slug, competition=True)
    for played in (version, without_baseline):
        agents.play(card, played, WINNING)
    store_results(agents.close(card))
    sets = sets_among(SetResult.objects.filter(card=card))
    assert [each.scored_games for each in sets] == [1, 0]
