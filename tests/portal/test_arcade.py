import io

import pytest
from django.test import Client
from PIL import Image

from studyplatform.catalog.services import set_visibility
from studyplatform.participation import free_play
from studyplatform.play.models import BrowserExposure, Run
from studyplatform.play.queries import find_own_run
from studyplatform.play.services import provenance, runs
from studyplatform.studies.queries import public_game_warning
from tests.support import factories
from tests.support.commands import baselines
from tests.support.games import LEFT, WINNING

pytestmark = pytest.mark.django_db


def public_game(**fields):
    version = factories.game_version(**fields)
    set_visibility(version.game, "public", actor=None)
    return version


def begin(client, version, **form):
    address = f"/arcade/{version.game.name}/"
    client.get(address)
    page = client.post(address, form, follow=True).text
    run = Run.objects.latest("pk")
    assert f'data-run="{run.token}"' in page
    return run


def cookie(client):
    return client.cookies["study_browser"].value


def records(client, version):
    found = free_play.level_records(cookie(client), version)
    return [(record.personal_best, record.fewest_known) for record in found]


@pytest.mark.parametrize("visibility", ["study_only", "held_out"])
def test_only_public_games_are_there(client, visibility):
    shown, hidden = public_game(), public_game()
    run = begin(client, hidden)
    free_play.change_visibility(hidden.game, visibility, actor=None)
    run.refresh_from_db()
    assert run.ended_at

    index = client.get("/arcade/").text
    assert (shown.title in index, hidden.title in index) == (True, False)
    for page in ("", "play/", "cover.png"):
        assert client.get(f"/arcade/{hidden.game.name}/{page}").status_code == 404
    assert client.post(f"/arcade/{hidden.game.name}/").status_code == 404
    assert find_own_run(run.token, cookie(client)) is None
    gone = client.get(f"/arcade/{hidden.game.name}/").text
    assert "not in the arcade" in gone
    assert gone == client.get("/arcade/unknown/").text


def test_browsing_is_not_an_exposure_and_shows_no_board(client):
    version = factories.bundled_version("tarn")
    set_visibility(version.game, "public", actor=None)

    def cover_size():
        return Image.open(io.BytesIO(client.get("/arcade/tarn/cover.png").content)).size

    for address in ("/arcade/", "/arcade/tarn/", "/arcade/tarn/play/"):
        assert client.get(address, follow=True).status_code == 200
    assert (cover_size(), BrowserExposure.objects.count()) == ((16, 16), 0)
    begin(client, version)
    assert (cover_size(), BrowserExposure.objects.count()) == ((64, 64), 1)


def test_personal_bests_and_the_fewest_known_per_level(client):
    version = public_game(solution={"levels": [[LEFT, 4, 4, 4]] * 3})
    factories.played(factories.study(version), WINNING)  # a study's runs are not for showing
    rival = Client()
    factories.play(begin(rival, version), WINNING[:3], end="gave_up")

    factories.play(begin(client, version), [LEFT] * 4 + WINNING[:3] + [LEFT] * 2 + WINNING[:4])
    assert records(client, version) == [(7, 3), (5, 4), (None, 4)]

    factories.play(begin(client, version, afresh=""), [LEFT] * 2 + WINNING[:3])
    assert records(client, version) == [(5, 3), (5, 4), (None, 4)]
    assert records(rival, version)[:2] == [(3, 3), (None, 4)]
    assert "Carry on at level 2" in client.get(f"/arcade/{version.game.name}/").text


def test_playing_again_carries_on_with_the_open_run(client):
    version = public_game()
    assert begin(client, version) == begin(client, version)


def test_an_arcade_player_is_given_other_games_or_else_a_doubtful_verdict(client):
    seen, unseen = public_game(), public_game()
    study = factories.study(seen, unseen)
    factories.play(begin(client, seen), WINNING)
    participant = factories.participant(study, cookie(client))

    first = factories.play(factories.run(participant), [], end="gave_up")
    provenance.record_played_before(first, False)
    second = factories.play(factories.run(participant), WINNING)

    assert (first.game_version, first.verdict) == (unseen, "first")
    assert (second.verdict, second.verdict_reasons) == ("doubtful", ["browser_anonymous"])
    assert {row["baseline"] for row in baselines(study.slug)} == {None}


def test_opening_a_study_with_a_public_game_warns(staff_client):
    version = public_game()
    study = factories.study(version, factories.game_version())
    assert f"in the arcade: {version.game.name}." in public_game_warning(study)
    assert "anyone can play" in staff_client.get(f"/staff/studies/{study.slug}/").text
    assert public_game_warning(factories.study()) is None


def test_a_staff_preview_plays_any_game_and_belongs_to_no_study(staff_client):
    version = factories.game_version()
    set_visibility(version.game, "held_out", actor=None)
    page = staff_client.post(f"/staff/games/{version.identifier}/preview/", follow=True).text

    run = Run.objects.get()
    assert f'data-run="{run.token}"' in page
    assert (run.purpose, run.study) == ("preview", None)
    assert find_own_run(run.token, cookie(staff_client))[0] == run
    assert BrowserExposure.objects.get().person is None

    runs.end_run(run.pk, "fault", fault="KeyError: 3 (line.py, line 9)")
    assert "line.py, line 9" in staff_client.get(f"/staff/games/{version.identifier}/").text
