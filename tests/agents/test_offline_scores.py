import json
import shutil
from pathlib import Path

import pytest
from django.core.management.base import CommandError

from studyplatform.api.scorecards import score_card
from studyplatform.results.releases.services import make_release
from tests.support import agents, factories, games
from tests.support.commands import output_of, remarks_of
from tests.support.games import LEFT, RIGHT, WINNING
from tests.support.recorder import record

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_real_data = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is missing")


def score(*arguments):
    return json.loads(output_of("score", *arguments, "--format", "json"))


def run(actions, baselines, completed=None):
    return {
        "levels_completed": len(actions) if completed is None else completed,
        "level_actions": actions,
        "level_baseline_actions": baselines,
    }


def card_file(folder, encoding="utf-8", **runs):
    listed = [{"id": f"{game}-v1", "runs": each} for game, each in runs.items()]
    (folder / "card.json").write_text(json.dumps({"environments": listed}, indent=1), encoding)
    return folder / "card.json"


@needs_real_data
def test_each_official_card_recomputes_to_its_own_score_with_no_database():
    paths = sorted((SHARED / "scorecards").glob("*.json"))
    assert len(paths) >= 4
    for path in paths:
        card, is_older = json.loads(path.read_text()), path.stem == "68fce414"
        ours = score(path, *["--rule", "rhae-100"] * is_older)
        assert ours["rule"] == ("rhae-100" if is_older else "rhae")
        assert ours["score"] == pytest.approx(card["score"], abs=1e-9, rel=0)
        stated = {game["id"]: game["score"] for game in card["environments"]}
        by_game = {game["game"]: game["score"] for game in ours["by_game"]}
        assert by_game == pytest.approx(stated, abs=1e-9, rel=0)
        assert ours["games_completed"] == card["total_environments_completed"]
        assert ours["levels_completed"] == card["total_levels_completed"]
        assert (ours["levels"], ours["actions"]) == (card["total_levels"], card["total_actions"])


@needs_real_data
def test_a_real_recording_in_the_older_dialect_is_counted(db):
    (game,) = score(SHARED / "recordings" / "ft09.jsonl")["by_game"]
    assert game["level_actions"] == [4, 3, 6, 10, 13, 10, 5, 16, 21, 17]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("rhae", 165 / 6), ("rhae-100", 150 / 6), ("preview", 150 / 3), ("linear", 150 / 3)],
)
def test_the_best_run_is_scored_under_the_rule(tmp_path, rule, expected):
    runs = [run([90, 0, 0], [10] * 3, 1), run([5, 20, 7], [10] * 3, 2)]
    ours = score(card_file(tmp_path, "utf-16", a=runs), "--rule", rule)
    assert (ours["score"], ours["rule"]) == (pytest.approx(expected), rule)
    assert (ours["games_completed"], ours["levels_completed"], ours["efficiency"]) == (0, 2, 0.8)


def test_a_game_with_no_baseline_is_named_and_counts_as_0(tmp_path):
    both = card_file(tmp_path, a=[run([4], [-1])], b=[run([20], [10])])
    assert (score(both)["score"], score(both)["unscored_games"]) == (12.5, ["a-v1"])
    assert "Score (rhae): 12.50\nNo baseline, so counted as 0: a-v1\n" in output_of("score", both)


@pytest.mark.parametrize(
    ("stated", "origin"),
    [
        (12.5, "12.50: its score under rhae."),
        (25, "25.00: its score under preview."),
        (7, "7.00: its score under none of the rules."),
    ],
)
def test_a_stated_score_is_explained_beside_a_game_with_no_baseline(tmp_path, stated, origin):
    path = card_file(tmp_path, a=[run([4], [-1])], b=[run([20], [10])])
    path.write_text(json.dumps(json.loads(path.read_text()) | {"score": stated}))
    assert f"The scorecard states {origin}" in remarks_of("score", path)


def test_our_own_card_recomputes_though_a_held_out_games_levels_are_withheld(db, tmp_path):
    open_game, held_out = (factories.game_version(baseline_actions=[3, 3, 3]) for _ in range(2))
    held_out.game.visibility = "held_out"
    held_out.game.save()
    card = agents.card(agents.key(grants=[held_out.game]))
    agents.play(card, open_game, [LEFT, *WINNING])
    agents.play(card, held_out, [RIGHT] * 3)
    path = tmp_path / "card.json"
    path.write_text(score_card(agents.close(card)).model_dump_json(exclude_none=True))
    ours = score(path)
    assert ours["score"] == pytest.approx(ours["stated_score"])
    under_another_rule = score(path, "--rule", "linear")
    assert (under_another_rule["games_scored"], under_another_rule["score"]) == (1, None)
    assert "Score (linear): unknown, levels withheld" in output_of("score", path, "--rule=linear")


def test_recordings_take_the_games_own_a_studys_or_a_releases_baselines(db, tmp_path):
    version = factories.game_version(baseline_actions=[3, 3, 3])
    study = factories.study(version)
    factories.played(study, [LEFT, *WINNING])
    make_release(study, "v1", actor=None)
    factories.played(study, [LEFT] * 2 + WINNING)
    path = record(tmp_path / "a.jsonl", [LEFT] * 3 + [RIGHT] * 4, game_id=version.identifier)
    for options, baseline in (
        ([], 3),
        (["--baselines", f"{study.slug}/v1"], 4),
        (["--baselines", study.slug], 5),
    ):
        assert score(path, *options)["score"] == pytest.approx(100 * (baseline / 6) ** 2 / 6)
    for other in (
        {"game_id": f"{version.game.name}-other"},
        {"game_id": version.identifier, "seed": 7},
    ):
        elsewhere = record(tmp_path / "b.jsonl", [RIGHT] * 3, **other)
        assert score(elsewhere, "--baselines", study.slug)["unscored_games"] == [other["game_id"]]
    with pytest.raises(CommandError, match=r"no release 'v9'\. It has: v1"):
        score(path, "--baselines", f"{study.slug}/v9")


def test_a_practice_games_recording_is_left_out_against_a_study_as_in_the_api(db, tmp_path):
    version, practice = factories.game_version(), factories.game_version(tags=["practice"])
    study = factories.study(version)
    factories.played(study, WINNING)
    for each in (version, practice):
        record(tmp_path / f"{each.identifier}.jsonl", WINNING, game_id=each.identifier)
    ours = score(tmp_path, "--baselines", study.slug)
    assert (ours["score"], ours["practice_games"]) == (100, [practice.identifier])


def test_a_zip_of_recordings_is_scored_against_a_folder_of_games(tmp_path):
    games.write_folder(tmp_path / "games", baseline_actions=[3, 3, 3])
    (runs := tmp_path / "runs").mkdir()
    record(runs / "a.jsonl", [RIGHT] * 3)
    record(runs / "b.jsonl", WINNING)
    (runs / "notes.txt").write_text("Not a recording")
    ours = score(shutil.make_archive(runs, "zip", runs), "--games", tmp_path / "games")
    assert (ours["score"], ours["games_completed"], ours["actions"]) == (100, 1, 12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"environments": [\n{"id": ', "card.json, line 2: not JSON"),
        ("[]", "not a scorecard"),
        (json.dumps({"environments": [{"id": "a", "runs": [run([1], [1], 2)]}]}), "lacks some"),
        (json.dumps({"environments": [{"id": "a", "runs": [run([-1], [1])]}]}), "level_actions"),
    ],
)
def test_a_bad_card_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "card.json").write_text(text)
    with pytest.raises(CommandError, match=cause):
        score(tmp_path / "card.json")
