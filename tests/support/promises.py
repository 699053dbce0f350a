"""What must hold after any fault: a crowd's own record, against the database read from outside."""

from collections import defaultdict

from tests.support import games
from tests.support.crowd import SLUG
from tests.support.installation import eventually

UNRETURNED_SECONDS = 1  # of any one wait
_IN_STUDY = f"study_id = (SELECT id FROM studies_study WHERE slug = '{SLUG}')"


def assert_nothing_is_lost(cluster, crowd):
    _assert_logs_are_what_was_acknowledged(cluster, crowd)
    _assert_each_has_one_first_run(cluster, crowd)
    _assert_verify_passes(cluster, crowd)


def _assert_logs_are_what_was_acknowledged(cluster, crowd):
    logs = defaultdict(list)
    for token, number, action, data, frame_hash in cluster.query(
        "SELECT token, number, action_id, data, frame_hash FROM play_loggedaction"
        f" JOIN play_run ON play_run.id = run_id WHERE {_IN_STUDY} AND number > 0 ORDER BY number"
    ):
        logs[token].append((action, data or {}, frame_hash))
        assert number == len(logs[token])
    assert logs == {player.run_token: player.acknowledged for player in crowd.players}


def _assert_each_has_one_first_run(cluster, crowd):
    runs = cluster.query(f"SELECT token, verdict, action_count FROM play_run WHERE {_IN_STUDY}")
    assert sorted(runs) == sorted(
        (player.run_token, "first", len(player.acknowledged)) for player in crowd.players
    )
    participants = f"SELECT count(*) FROM studies_participant WHERE {_IN_STUDY}"
    assert cluster.query(participants) == [(len(crowd.players),)]


def _assert_verify_passes(cluster, crowd):
    report = cluster.command("verify", SLUG, "--workers", 1)
    assert f"Runs replayed: {len(crowd.players):,}\n" in report
    assert "No differences." in report


def pauses_by_run(cluster):
    """Each as its start, its end and its cause. Checks that deadlines have moved by just these."""
    pauses = defaultdict(list)
    for token, began_at, length, cause in cluster.query(
        "SELECT token, began_at, length, cause FROM play_pause"
        " JOIN play_run ON play_run.id = run_id ORDER BY began_at"
    ):
        start, end = began_at.timestamp(), (began_at + length).timestamp()
        assert not pauses[token] or pauses[token][-1][1] <= start, "given back twice"
        pauses[token].append((start, end, cause))
    assert not cluster.query(
        f"SELECT token FROM play_run WHERE {_IN_STUDY} AND deadline IS DISTINCT FROM started_at"
        " + time_limit"
        " + (SELECT coalesce(sum(length), '0') FROM play_pause WHERE run_id = play_run.id)"
    )
    return pauses


def seconds_charged(player, pauses, since, until):
    """For how long in that time the player waited for an answer while their clock ran."""
    charged = 0
    for sent_at, answered_at in player.waits:
        start, end = max(sent_at, since), min(answered_at, until)
        returned = sum(max(0, min(end, to) - max(start, at)) for at, to, _ in pauses)
        charged = max(charged, end - start - returned)
    return charged


def assert_all_are_counted(cluster, crowd):
    size = len(crowd.players)
    codes = f"SELECT count(DISTINCT completion_code) FROM studies_participant WHERE {_IN_STUDY}"
    assert cluster.query(codes) == [(size,)]

    def counts_behind_the_baselines():
        rows = cluster.query(
            "SELECT finishers FROM analysis_baseline WHERE table_id ="
            f" (SELECT max(id) FROM analysis_baselinetable WHERE {_IN_STUDY}) ORDER BY level"
        )
        counts = [sorted(finishers.values()) for (finishers,) in rows]
        return counts if counts and len(counts[-1]) == size else None

    later = games.STEPS_PER_LEVEL
    first = sorted(len(player.acknowledged) - 2 * later for player in crowd.players)
    assert eventually(counts_behind_the_baselines, 120) == [first, [later] * size, [later] * size]
