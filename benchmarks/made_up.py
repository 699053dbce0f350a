"""A finished study of any size, written straight into the database. Its logs do not replay."""

import random
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from studyplatform.engine.frames import hash_frame, unpack_frames
from studyplatform.play.models import LevelResult, LoggedAction, Replay, Run
from studyplatform.review.models import Inspection
from studyplatform.studies.models import Consent, Participant, Person
from tests.support import factories

GAMES, GAMES_EACH, LEVELS = 10, 5, 7
FEWEST, MOST = 40, 110  # actions on a level


def game_pool():
    return [factories.game_version(level_count=LEVELS) for _ in range(GAMES)]


def finished_study(count, versions):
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
                replay=Replay.NO_LOG,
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
    Inspection.objects.bulk_create(Inspection(run=run) for run in runs)
    _fill_logs(study, max(runs, key=lambda run: run.action_count), chance)
    return study


def _fill_logs(study, longest, chance):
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
