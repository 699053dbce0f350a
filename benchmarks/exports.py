"""Measures baselines, the results page and exports at two sizes, and prints a Markdown table.

    python -m benchmarks.exports --participants 200 2000

It makes up its rows in a throw-away database: SQLite, or PostgreSQL under `.ci/with-services`.
Each participant has five runs of about 500 actions. It fails if a cost grows more than it may.
"""

import argparse
import json
import os
import subprocess
import sys
import time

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

from benchmarks.made_up import finished_study, game_pool
from studyplatform.play.models import LoggedAction
from studyplatform.results.services import store_baselines
from tests.support import factories
from tests.support.installation import database_url
from tests.support.review import address

EXPORTS = {
    "tables": ("Export of the tables", []),
    "recordings": ("Export with recordings", ["--recordings"]),
}
MAY_GROW = 1.5  # an export's memory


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
    command = [sys.executable, "-m", "benchmarks.one_export", study.slug, *options]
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
        versions = game_pool()
        client = Client()
        client.force_login(factories.staff())
        studies = (finished_study(count, versions) for count in options.participants)
        small, large = (measure(study, client, kinds) for study in studies)
        print_table(options.participants, small, large)
    finally:
        teardown_databases(databases, verbosity=0)
    sys.exit("\n".join(shortfalls(small, large, kinds)) or 0)


if __name__ == "__main__":
    main()
