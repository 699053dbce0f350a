"""Measures baselines, the results page and exports at two sizes, and prints a Markdown table.

    python -m tests.bench.exports --participants 200 2000

It makes up its rows in a throw-away database: SQLite, or PostgreSQL under `.ci/with-services`.
Each participant has five runs of about 500 actions. It fails if a cost grows more than it may.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from datetime import timedelta

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

# ruff: noqa: E402
from django.db import connection, reset_queries
from django.test import Client
from django.test.utils import (
    CaptureQueriesContext,
    setup_databases,
    setup_test_environment,
    teardown_databases,
)
from django.utils import timezone

from studyplatform.analysis.services import store_baselines
from studyplatform.engine.frames import hash_frame, unpack_frames
from studyplatform.play.models import LevelResult, LoggedAction, Run
from studyplatform.studies.models import Consent, Participant, Person
from tests.support import factories
from tests.support.installation import database_url
from tests.support.review import address

GAMES, GAMES_EACH, LEVELS = 10, 5, 7
FEWEST, MOST = 40, 110  # actions on a level
EXPORTS = {
    "tables": ("Export of the tables", []),
    "recordings": ("Export with recordings", ["--recordings"]),
}
MAY_GROW = 1.5  # an export's memory


def fill(count, versions):
    chance, now = random.Random(count), timezone.now()
    study = factories.specified_study(*versions)
    first = factories.participant(study)
    shared = {"study": study, "protocol": first.protocol, "blind": True}
    persons = Person.objects.bulk_create(
        Person(key_hash=f"{count}-{index}") for index in range(count - 1)
    )
    others = Participant.objects.bulk_create(
        Participant(person=person, cohort=first.cohort, outcome="completed", **shared)
        for person in persons
    )
    text = first.consents.get().version
    Consent.objects.bulk_create(Consent(participant=each, version=text) for each in others)
    shared |= {"purpose": "study", "verdict": "first", "verdict_reasons": [], "started_at": now}
    runs, levels = [], []
    for each in (first, *others):
        for position, version in enumerate(chance.sample(versions, GAMES_EACH), start=1):
            reached = LEVELS if chance.random() < 0.9 else chance.randint(1, LEVELS - 1)
            counts = [chance.randint(FEWEST, MOST) for _ in range(reached)]
            run = Run(
                participant=each,
                person=each.person,
                position=position,
                game_version=version,
                game_identifier=version.identifier,
                game_name=version.game.name,
                action_count=sum(counts),
                levels_completed=reached - (reached < LEVELS),
                ended_at=now,
                end_reason="won" if reached == LEVELS else "gave_up",
                **shared,
            )
            runs.append(run)
            levels += [
                LevelResult(
                    run=run,
                    level=level,
                    actions=actions,
                    completed=level <= run.levels_completed,
                    resets=0,
                    seconds=actions * 1.5,
                )
                for level, actions in enumerate(counts, start=1)
            ]
    Run.objects.bulk_create(runs)
    LevelResult.objects.bulk_create(levels)
    fill_logs(study, max(runs, key=lambda run: run.action_count), chance)
    return study


def fill_logs(study, longest, chance):
    """Every run gets as much of one log as it needs, copied inside the database for speed."""
    board = factories.bundled_version("kelm").opening_frames
    LoggedAction.objects.bulk_create(
        LoggedAction(
            run=longest,
            number=number,
            action_id=6 if number % 4 == 1 else number and chance.randint(1, 5),
            data={"x": number % 64, "y": number % 61} if number % 4 == 1 else None,
            level=1,
            received_at=longest.started_at + timedelta(seconds=1.5 * number),
            think_ms=chance.randint(100, 3000),
            device="keyboard",
            state="NOT_FINISHED",
            levels_completed=0,
            available_actions=[1, 2, 3, 4, 5, 6],
            frame_hash=hash_frame(unpack_frames(board)[-1]),
            frames=board,
        )
        for number in range(longest.action_count + 1)
    )
    names = [each.column for each in LoggedAction._meta.fields if each.name not in ("id", "run")]
    log, runs = LoggedAction._meta.db_table, Run._meta.db_table
    with connection.cursor() as cursor:
        for run in study.runs.exclude(pk=longest.pk).values_list("pk", flat=True):
            cursor.execute(
                f"INSERT INTO {log} (run_id, {', '.join(names)}) "
                f"SELECT %s, {', '.join(names)} FROM {log} WHERE run_id = %s "
                f"AND number <= (SELECT action_count FROM {runs} WHERE id = %s)",
                [run, longest.pk, run],
            )
        if connection.vendor == "postgresql":  # as its autovacuum would have by now
            cursor.execute("ANALYZE")


def watched(work):
    """Its CPU seconds, and the SQL that it sent."""
    reset_queries()
    began = time.process_time()
    with CaptureQueriesContext(connection) as queries:
        work()
    return time.process_time() - began, [query["sql"] for query in queries]


def exported(study, *options):
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "studyplatform.settings",
        "DATABASE_URL": database_url(connection.settings_dict["NAME"]),
    }
    command = [sys.executable, "-m", "tests.bench.one_export", study.slug, *options]
    return json.loads(subprocess.check_output(command, env=environment))


def open_results(client, study):
    assert client.get(address("results", study)).status_code == 200


def measure(study, client, kinds):
    seconds, recomputing = watched(lambda: store_baselines(study))
    open_results(client, study)  # the first page of a process also compiles its templates
    page_seconds, page = watched(lambda: open_results(client, study))
    log = LoggedAction._meta.db_table
    figures = {
        "Actions": sum(study.runs.values_list("action_count", flat=True)),
        "Recomputing baselines: CPU s": seconds,
        "Recomputing baselines: queries of the log": sum(log in sql for sql in recomputing),
        "Results page: CPU s": page_seconds,
        "Results page: queries": len(page),
    }
    for kind, options in kinds.items():
        cost = exported(study, *options)
        assert cost["actions"] == figures["Actions"]
        print(f"{kind}: {cost['actions']:,} actions done.", file=sys.stderr, flush=True)
        figures |= {
            f"{kind}: CPU s": cost["seconds"],
            f"{kind}: peak MiB": cost["peak"],
            f"{kind}: of which above an idle process": cost["peak"] - cost["idle"],
            f"{kind}: MiB written": cost["unzipped"],
            f"{kind}: MiB zipped": cost["zipped"],
        }
    return figures


def shortfalls(small, large, kinds):
    if large["Recomputing baselines: queries of the log"]:
        yield "Recomputing baselines reads actions."
    if large["Results page: queries"] != small["Results page: queries"]:
        yield "The results page makes another number of queries."
    for kind in kinds:
        time_taken, memory = (
            large[name] / small[name] for name in (f"{kind}: CPU s", f"{kind}: peak MiB")
        )
        if time_taken > large["Actions"] / small["Actions"]:
            yield f"{kind}: its time grows faster than the data."
        if memory >= MAY_GROW:
            yield f"{kind}: its memory grows by {memory:.2f}×."


def print_table(sizes, small, large):
    print(f"| On {connection.vendor} | {sizes[0]:,} participants | {sizes[1]:,} | Ratio |")
    print("|---|--:|--:|--:|")
    for name, value in small.items():
        shown = (
            f"{n:,.0f}" if n >= 10 or n == int(n) else f"{n:.2f}" for n in (value, large[name])
        )
        print(f"| {name} | {' | '.join(shown)} | {f'{large[name] / value:.2f}' if value else ''} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--participants", type=int, nargs=2, default=[200, 2000])
    parser.add_argument("--exports", nargs="*", choices=EXPORTS, default=list(EXPORTS))
    options = parser.parse_args()
    kinds = dict(EXPORTS[name] for name in options.exports)
    setup_test_environment()
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    try:
        versions = [factories.game_version(level_count=LEVELS) for _ in range(GAMES)]
        client = Client()
        client.force_login(factories.staff())
        small, large = (
            measure(fill(count, versions), client, kinds) for count in options.participants
        )
        print_table(options.participants, small, large)
    finally:
        teardown_databases(databases, verbosity=0)
    sys.exit("\n".join(shortfalls(small, large, kinds)) or 0)


if __name__ == "__main__":
    main()
