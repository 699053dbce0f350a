"""Which games a key reaches, and who is told so."""

import pytest
from django.core.management import CommandError

from studyplatform.agents.denials import Invalid
from studyplatform.agents.games import listed_to
from studyplatform.agents.models import ApiKey
from studyplatform.agents.services import keys
from studyplatform.agents.services.runs import game_to_start, require_playable
from studyplatform.catalog.services import set_visibility
from tests.support import agents, factories
from tests.support.commands import output_of, remarks_of
from tests.support.staff import url

pytestmark = pytest.mark.django_db


def game(visibility="study_only", **fields):
    made = factories.game_version(**fields).game
    set_visibility(made, visibility, actor=None)
    return made


def reached(key):
    return {offer.version.game for offer in listed_to(ApiKey.objects.get(pk=key.pk))}


def test_the_form_names_what_a_key_will_reach_and_narrows_it(staff_client):
    public, kept, other, held_out = game("public"), game(), game(), game("held_out")
    named = staff_client.get(url("keys")).context["form"]["reach"].help_text
    open_ones, _, others = named.partition("Not public:")
    assert (public.name in open_ones, kept.name in others, other.name in others) == (True,) * 3
    assert held_out.name not in named

    form = {"name": "Narrow", "rate": 0, "reach": "only", "only": kept.pk, "grants": held_out.pk}
    key = staff_client.post(url("keys"), form).context["new"].key
    later = game()
    assert reached(key) == {kept, held_out}
    page = staff_client.get(url("key", key.pk))
    assert {offer.version.game for offer in page.context["games"]} == {kept, held_out}
    assert [box.choice_label for box in page.context["form"]["only"] if box.data["selected"]] == [
        kept.name
    ]

    staff_client.post(url("key", key.pk), {"rate": 0, "reach": "all", "only": kept.pk})
    assert reached(key) >= {public, kept, other, later}
    assert held_out not in reached(key)


def test_a_key_cannot_be_narrowed_to_nothing(staff_client):
    page = staff_client.post(url("keys"), {"name": "Nothing", "rate": 0, "reach": "only"})
    assert "would reach no game" in page.text
    assert not ApiKey.objects.filter(name="Nothing").exists()


def test_narrowing_stops_an_open_card_and_is_no_grant():
    kept, dropped = game(), game()
    card = agents.card()
    keys.change_terms(card.key, keys.Terms(only=[kept]), actor=None)
    assert game_to_start(card.key, card.token, kept.name, restarts=False).version.game == kept
    with pytest.raises(Invalid, match="not found"):
        game_to_start(card.key, card.token, dropped.name, restarts=False)
    with pytest.raises(Invalid, match="no longer open"):
        require_playable(card.key, dropped.versions.get().identifier)
    set_visibility(kept, "held_out", actor=None)
    assert reached(card.key) == set()


def test_the_command_narrows_a_key_and_says_what_it_reaches():
    scored, bare = game(name="aa", baseline_actions=[3, 3, 3]), game(name="bb")
    held_out, _ = game("held_out"), game()
    assert remarks_of("api_key", "Two", "--only", "aa", "--only", "bb").splitlines() == [
        "This key reaches: aa, bb.",
        "These have no baseline, and so score 0: bb.",
    ]
    assert reached(ApiKey.objects.get(name="Two")) == {scored, bare}
    with pytest.raises(CommandError, match="only by a grant"):
        output_of("api_key", "Held", "--only", held_out.name)
    secret = output_of("api_key", "Held", "--only", held_out.name, "--grant", held_out.name)
    assert reached(keys.key_with(secret.strip())) == {held_out}


def test_a_revoked_keys_terms_stay_as_they_were(staff_client):
    key, held_out = agents.key(rate=5), game("held_out")
    keys.revoke_key(key, actor=None)
    page = staff_client.post(url("key", key.pk), {"rate": 0, "grants": held_out.pk})
    assert "has been revoked, so its terms stay" in page.text
    key.refresh_from_db()
    assert (key.rate, key.grants.count()) == (5, 0)


def test_a_games_page_says_that_keys_reach_it(staff_client):
    page = staff_client.get(url("game", factories.game_version().identifier)).text
    assert ("Studies and keys" in page, "Study-only" in page) == (True, False)
