"""Times the monitor and the participants' pages in a large study, and prints a Markdown table.

    python -m benchmarks.monitoring --participants 10000

It makes up its rows in a throw-away database: SQLite, or PostgreSQL under `.ci/with-services`.
"""

import argparse
import os
import random
import time
from datetime import timedelta
from statistics import median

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

from studyplatform.play.models import LevelResult, LoggedAction, ProblemReport, Run
from studyplatform.results.services import stale_populations
from studyplatform.review.models import Flag, Inspection
from studyplatform.review.selection import valid_first_runs
from studyplatform.review.services import exclude_participants
from studyplatform.server.tasks import inspect_ended_runs
from studyplatform.studies.models import Identifier, Participant, Person
from tests.support import factories
from tests.support.review import address

GAMES, GAMES_EACH, PLAYING, ACTIONS_SO_FAR = 6, 3, 200, 300


def fill(count):
    chance, now = random.Random(1), timezone.now()
    versions = [factories.game_version() for _ in range(GAMES)]
    rules = {"unfinished": True, "not_blind": True, "flags": ["tab_hidden"]}
    study = factories.specified_study(*versions, exclusions=rules)
    shared = {"study": study, "protocol": study.protocols.get(), "blind": True}
    cohort = study.cohorts.get()
    outcomes = chance.choices(["completed", "stopped", "timed_out"], [7, 2, 1], k=count - PLAYING)
    persons = Person.objects.bulk_create(Person(key_hash=str(index)) for index in range(count))
    everyone = Participant.objects.bulk_create(
        Participant(person=person, cohort=cohort, outcome=outcome, instructed_at=now, **shared)
        for person, outcome in zip(persons, outcomes + [""] * PLAYING, strict=True)
    )
    Identifier.objects.bulk_create(
        Identifier(participant=each, external_id=f"id{each.pk}") for each in everyone
    )
    shared |= {"purpose": "study", "verdict": "first", "verdict_reasons": [], "started_at": now}
    ending = {"ended_at": now, "end_reason": "won"}
    runs = Run.objects.bulk_create(
        Run(
            participant=each,
            person=each.person,
            position=position,
            game_version=version,
            game_identifier=version.identifier,
            game_name=version.game.name,
            **shared | (ending if each.outcome or position < GAMES_EACH else {}),
        )
        for each in everyone
        for position, version in enumerate(chance.sample(versions, GAMES_EACH), start=1)
    )
    ended = [run for run in runs if run.ended_at]
    LevelResult.objects.bulk_create(
        LevelResult(run=run, level=level, actions=chance.randint(3, 99), completed=True)
        for run in ended
        for level in (1, 2, 3)
    )
    board = {"action_id": 1, "level": 1, "levels_completed": 0, "available_actions": []}
    LoggedAction.objects.bulk_create(
        LoggedAction(
            run=run,
            number=number,
            received_at=now + timedelta(seconds=number),
            frames=bytes(140),
            **board,
        )
        for run in runs
        if not run.ended_at
        for number in range(ACTIONS_SO_FAR)
    )
    Inspection.objects.bulk_create(Inspection(run=run) for run in ended)
    Flag.objects.bulk_create(
        Flag(run=run, kind="tab_hidden", figures={}, has_rule=True) for run in ended[::20]
    )
    ProblemReport.objects.bulk_create(
        ProblemReport(run=run, number=0, level=1, text="Hm") for run in ended[::100]
    )
    some = study.participants.filter(pk__in=[each.pk for each in everyone[::50]])
    exclude_participants(study, some, "Made up", actor=None)
    if connection.vendor == "postgresql":  # as its autovacuum would have by now
        connection.cursor().execute("ANALYZE")
    return study, everyone[count // 2]


def measure(name, work, repeats):
    times, cpu_times = [], []
    for _ in range(repeats):
        began, cpu_began = time.perf_counter(), time.process_time()
        work()
        times.append(time.perf_counter() - began)
        cpu_times.append(time.process_time() - cpu_began)
    reset_queries()
    with CaptureQueriesContext(connection) as queries:
        work()
    wall, cpu = (f"{1000 * median(each):,.0f}" for each in (times, cpu_times))
    print(f"| {name} | {wall} | {cpu} | {len(queries)} |", flush=True)


def cases(study, someone):
    client = Client()
    client.force_login(factories.staff())

    def request(send, name, *arguments, **data):
        def work():
            assert send(address(name, study, *arguments), data).status_code in (200, 302)

        return work

    return {
        "Monitor": request(client.get, "monitor"),
        "Participants, first page": request(client.get, "participants"),
        "Participants, last page": request(client.get, "participants", page=10**6),
        "Search by part of a pseudonym": request(
            client.get, "participants", q=someone.pseudonym[2:7]
        ),
        "Filter by flag": request(client.get, "participants", mark="flagged"),
        "Find by recruiter's id": request(
            client.post, "find_participant", identifier=f"id{someone.pk}"
        ),
        "Timeline": request(client.get, "participant", someone.pseudonym),
        "Flags": request(client.get, "flags"),
        "Runs excluded by rule": request(client.get, "runs", excluded="rule"),
        "Confirming page for everyone": request(
            client.post, "act_on_participants", action="exclude", all_matching="on"
        ),
        "Counting valid first runs": lambda: valid_first_runs(study, simulated=False).count(),
        "Job: are the baselines stale?": stale_populations,
        "Job: is a run uninspected?": inspect_ended_runs,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--participants", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    if options.participants < PLAYING:
        parser.error(f"--participants must be at least {PLAYING}")
    setup_test_environment()
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    try:
        study, someone = fill(options.participants)
        print(f"| On {connection.vendor} | ms | CPU ms | Queries |\n|---|--:|--:|--:|")
        for name, work in cases(study, someone).items():
            measure(name, work, options.repeats)
    finally:
        teardown_databases(databases, verbosity=0)


if __name__ == "__main__":
    main()
