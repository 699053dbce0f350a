"""One fault after another and then a rolling restart, while a crowd plays.

See docs/how-to/operators/faults.md.
"""

import os
import time
from collections import Counter

import pytest

from tests.support import promises
from tests.support.crowd import SIZE, SLUG, open_study, playing_crowd
from tests.support.faults import FAULTS
from tests.support.installation import eventually
from tests.support.relay import relay_to

LASTS_SECONDS = 5
LATECOMERS = max(1, SIZE // 40)
_BY_NAME = {fault.__name__: fault for fault in FAULTS}
CHOSEN = [_BY_NAME[name] for name in os.environ.get("TEST_FAULTS", "").split() or _BY_NAME]


def restart_in_turn(cluster, crowd):
    crowd.play_on()
    crowd.failed_pages.clear()
    for player in crowd.players:
        player.close_codes.clear()
    began_at = time.time()
    for stopping, other in (cluster.webs, reversed(cluster.webs)):
        crowd.admit(LATECOMERS)
        stopping.stop()
        assert stopping.server.process.returncode == 0
        crowd.play_on()
        crowd.rest()
        eventually(lambda other=other: other.sockets == len(crowd.players))
        stopping.start()
    assert {code for player in crowd.players for code in player.close_codes} == {4012}
    assert crowd.failed_pages == []
    promises.assert_nothing_is_lost(cluster, crowd)
    waits = [end - at for each in crowd.players for at, end in each.waits if at > began_at]
    print(f"rolling restart: {len(crowd.players)} players, longest wait {max(waits):.1f} s")


def go_through(fault, cluster, crowd, relay):
    crowd.play_on()
    players = list(crowd.players)
    with fault(cluster, crowd, relay) as cause:
        began_at = time.time()
        crowd.admit(LATECOMERS)  # they consent and begin as best they can
        time.sleep(LASTS_SECONDS if cause else 0)
        mended_at = time.time()
    crowd.play_on()
    crowd.rest()
    crowd.reload_pages(crowd.players[FAULTS.index(fault) :: 10])

    promises.assert_nothing_is_lost(cluster, crowd)
    pauses = promises.pauses_by_run(cluster)
    causes = [{name for _, end, name in pauses[p.run_token] if end > began_at} for p in players]
    recorded = Counter(name for names in causes for name in names)
    if cause:
        back_at = max(next(end for _, end in p.waits if end > mended_at) for p in players)
        charged = max(
            promises.seconds_charged(p, pauses[p.run_token], began_at, back_at) for p in players
        )
        print(
            f"{fault.__name__}: {len(players)} players, all answered {back_at - mended_at:.1f} s"
            f" after its end; most charged {charged:.2f} s; runs with pauses: {dict(recorded)}"
        )
        assert recorded[cause] >= (len(players) if cause in ("outage", "link") else 1)
        assert charged < promises.UNRETURNED_SECONDS
    else:
        print(f"{fault.__name__}: {len(players)} players played on")
    assert_exports_finish(cluster)


def assert_exports_finish(cluster):
    unfinished = "SELECT FROM analysis_export WHERE status IN ('queued', 'running')"
    eventually(lambda: not cluster.query(unfinished), 120)
    for number, status in cluster.query(
        "SELECT export.id, export.status FROM analysis_export export"
        f" JOIN studies_study ON studies_study.id = study_id WHERE slug = '{SLUG}'"
    ):
        assert status == "ready"
        assert len(cluster.researcher.download(SLUG, number)["runs.csv"].splitlines()) > SIZE


@pytest.mark.slow
@pytest.mark.services
def test_a_crowd_loses_nothing_to_any_fault_or_to_a_rolling_restart(cluster):
    path = open_study(cluster, SLUG)
    with relay_to(cluster.proxy.url) as relay, playing_crowd(relay.url + path) as crowd:
        for fault in CHOSEN:
            go_through(fault, cluster, crowd, relay)
        restart_in_turn(cluster, crowd)
        crowd.finish()
    promises.assert_all_are_counted(cluster, crowd)
    promises.assert_nothing_is_lost(cluster, crowd)
    actions = sum(len(player.acknowledged) for player in crowd.players)
    print(f"In all: {len(crowd.players)} players, {actions} actions")
