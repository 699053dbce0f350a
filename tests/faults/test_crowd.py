"""Two hundred scripted participants at once, through the real pages and sockets."""

import asyncio
import os
import statistics

import pytest

from studyplatform.bots.client import Visitor
from studyplatform.engine.contract import Action
from studyplatform.studies.links import cohort_link
from tests.support import factories
from tests.support.games import LEFT, RIGHT
from tests.support.installation import eventually

CROWD = int(os.environ.get("TEST_CROWD", "200"))


def wasted(index, level):
    return (index * (level + 2)) % 11


async def take_part(link, index, everyone_playing):
    async with Visitor(link) as visitor:
        await visitor.submit(choice="agree")
        await visitor.submit()
        await visitor.submit()
        run_token, acknowledged = visitor.page.run_token, 0
        async with visitor.game() as game:
            await everyone_playing.wait()
            for level in range(3):
                for place, action in enumerate([LEFT] * wasted(index, level) + [RIGHT] * 3):
                    acknowledged += await game.act(
                        Action(action), drop_link=(index + level + place) % 40 == 0
                    )
        assert game.ended == "won"
        await visitor.follow("../")
        await visitor.submit(played_before="no")
        assert "Your completion code" in visitor.page.html
        return run_token, acknowledged


@pytest.mark.slow
@pytest.mark.services
def test_acknowledged_actions_equal_stored_actions_and_the_worker_makes_the_baselines(server):
    study = factories.study()
    link = cohort_link(study.cohorts.get(), server.url)

    async def crowd():
        everyone_playing = asyncio.Barrier(CROWD)
        async with asyncio.timeout(300):
            return await asyncio.gather(
                *(take_part(link, i, everyone_playing) for i in range(CROWD))
            )

    acknowledged = dict(asyncio.run(crowd()))

    stored = {run.token: run.actions.filter(number__gt=0).count() for run in study.runs.all()}
    assert len(stored) == study.runs.filter(verdict="first").count() == CROWD
    assert stored == acknowledged
    assert len({*study.participants.values_list("completion_code")}) == CROWD

    def worker_baselines():
        table = study.baseline_tables.first()
        rows = list(table.baselines.all()) if table else []
        return rows if rows and rows[0].n_completed == CROWD else None

    assert [row.actions for row in eventually(worker_baselines)] == [
        statistics.median_high(wasted(index, level) + 3 for index in range(CROWD))
        for level in range(3)
    ]
