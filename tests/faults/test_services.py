"""`serve` behind PgBouncer in transaction mode, and without its Redis."""

import asyncio
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
import requests

from studyplatform.bots.client import Visitor
from tests.support import games, services
from tests.support.installation import Installation, eventually
from tests.support.operator import operator_of
from tests.support.researcher import Researcher
from tests.support.staff import PASSWORD, url

pytestmark = [pytest.mark.slow, pytest.mark.services]
REPLAYED = "SELECT 1 FROM play_run WHERE end_reason = 'won' AND replay <> 'pending'"


def open_study(site, command):
    command("add_games", games.write_folder(site.home / "games"))
    link = command("create_study", "line", "line", "--no-practice")
    return "/" + link.split("/", 3)[3].strip()


async def win(link):
    async with Visitor(link) as visitor:
        await visitor.submit(choice="agree")
        while visitor.page.step != "play":
            await visitor.submit()
        async with visitor.game() as game:
            for action in games.WINNING:
                await game.act(games.as_action(action))
    assert game.ended == "won"


def test_behind_pgbouncer_it_migrates_starts_plays_and_does_its_jobs(tmp_path):
    with ExitStack() as stack:
        postgres = stack.enter_context(services.postgresql())
        direct = stack.enter_context(psycopg.connect(postgres.url, autocommit=True))
        direct.execute("ALTER DATABASE postgres SET timezone = 'Asia/Tokyo'")  # Django sets UTC
        direct.execute("ALTER DATABASE postgres SET idle_in_transaction_session_timeout = '3s'")
        bouncer = stack.enter_context(services.pgbouncer(postgres))
        site = Installation(
            tmp_path / "home",
            DATABASE_URL=bouncer.url,
            REDIS_URL="",
            DJANGO_SUPERUSER_PASSWORD=PASSWORD,
        )

        # As many start together, on an empty database, as PgBouncer has connections.
        with ThreadPoolExecutor(3) as threads:
            web, *others = threads.map(
                lambda role: stack.enter_context(site.serve("serve", "--only", role)),
                ("web", "worker", "scheduler"),
            )
        assert not direct.execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'").fetchall()

        command = stack.enter_context(operator_of(site))
        command("createsuperuser", "--no-input", "--username=ada", "--email=ada@example.org")
        asyncio.run(win(web.url + open_study(site, command)))
        eventually(lambda: direct.execute(REPLAYED).fetchall())
        is_recent = "SELECT now() - started_at BETWEEN '0' AND '10 minutes' FROM play_run"
        assert direct.execute(is_recent).fetchall() == [(True,)]

        ada = Researcher(web.url, "ada")
        ada.get(url("results", "line"))
        ada.ask_for_export("line")
        ready = "SELECT id FROM analysis_export WHERE status = 'ready'"
        ((number,),) = eventually(lambda: direct.execute(ready).fetchall())
        assert len(ada.download("line", number)["runs.csv"].splitlines()) == 2
        command("backup", tmp_path / "backup.zip")
        assert zipfile.ZipFile(tmp_path / "backup.zip").read("tables/play_run.tsv")
        assert not any("Traceback" in each.output for each in (web, *others))

        # Nothing that outlasts a transaction was left for another client to meet.
        kept = "SELECT name FROM pg_cursors UNION SELECT name FROM pg_prepared_statements"
        with psycopg.connect(bouncer.url, autocommit=True, prepare_threshold=None) as pooled:
            assert not any(pooled.execute(kept).fetchall() for _ in range(6))


def test_people_play_while_redis_is_down_and_jobs_catch_up_when_it_returns(installation, tmp_path):
    with services.redis(tmp_path) as redis, operator_of(installation.migrate()) as command:
        path = open_study(installation, command)
        redis.crash()
        installation.environment["REDIS_URL"] = redis.url
        with installation.serve() as server, requests.Session() as session:
            session.trust_env = False
            asyncio.run(win(server.url + path))
            eventually(lambda: "Cannot connect to redis://" in server.output)
            assert not installation.query(REPLAYED)

            redis.start()
            eventually(lambda: installation.query(REPLAYED))
            eventually(lambda: session.get(f"{server.url}/health/ready", timeout=60).ok)
            assert "starting it again" not in server.output
