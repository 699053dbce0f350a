"""A small study with a bit of everything, and ways to read what is exported from it."""

import csv
import json
import re
from contextlib import chdir
from importlib.metadata import distribution
from types import SimpleNamespace

from jsonschema.validators import validator_for

from studyplatform.catalog.models import Game
from studyplatform.participation.departure import choose_release
from studyplatform.privacy.withdrawal import withdraw
from studyplatform.review.services import exclude_run
from studyplatform.studies.services import people
from tests.support import factories
from tests.support.commands import output_of
from tests.support.games import ANIMATE, CLICK, LEFT, LOSE, RESET, RIGHT, SPECIAL, WINNING
from tests.support.journeys import QUESTIONS

TYPED = '=SUM(1) said "Ünal", of\rHigh St,\nflat 2'
STAFF_WROTE = "She told me, by phone"
# Resets on entering a level and twice in a row would restart the game outside a study.
ROUNDABOUT = [
    (CLICK, 5, 9),
    ANIMATE,
    SPECIAL,
    *[RIGHT] * 3,
    RESET,
    RESET,
    LOSE,
    RESET,
    *[RIGHT] * 6,
]
# The standard's own JSON Schemas, as its maintainers' packages ship them.
_PROFILES = [
    ("datapackage", "datapackage/profiles/data-package.json"),
    ("datapackage", "datapackage/profiles/tabular-data-package.json"),
    ("dplib-py", "dplib/profiles/1.0/datapackage.json"),
    ("dplib-py", "dplib/profiles/2.0/datapackage.json"),
]
_SEEDED = "cells[20] = self.seed + 10"


def finisher(study, actions, allows=None, **who):
    """Someone who did the same in every game, and answered the last question."""
    joined = factories.participant(study, **who)
    for turn in range(1, joined.protocol.per_person["game"] + 1):
        run = factories.play(factories.run(joined), actions, "gave_up")
        study.runs.filter(pk=run.pk).update(played_before=False)
        joined.answers.create(
            protocol=joined.protocol, stage="after_game", turn=turn, key="fun", value="4"
        )
    joined.answers.create(protocol=joined.protocol, stage="end", key="remarks", value=TYPED)
    people.finish(joined, "completed")
    joined.refresh_from_db()
    if allows is not None:
        choose_release(joined, allows)
    return joined


def played_study():
    public, held_out = factories.game_version(_SEEDED), factories.game_version(_SEEDED)
    Game.objects.filter(pk=public.game_id).update(visibility=Game.Visibility.PUBLIC)
    Game.objects.filter(pk=held_out.game_id).update(visibility=Game.Visibility.HELD_OUT)
    study = factories.specified_study(
        public,
        held_out,
        cohort={"name": "Ms Doe’s class"},
        questions=[each for each in QUESTIONS if each["key"] in ("fun", "remarks")],
        consent={"institution": "Example Institute"},
    )
    cast = SimpleNamespace(
        study=study,
        public=public,
        held_out=held_out,
        allowing=finisher(study, ROUNDABOUT, allows=True),
        refusing=finisher(study, WINNING, allows=False),
        silent=finisher(study, [LEFT, *WINNING]),
        excluded=finisher(study, WINNING[:4], allows=True),
        withdrawn=finisher(study, WINNING, allows=True),
    )
    for run in cast.excluded.runs.all():
        exclude_run(run, STAFF_WROTE, actor=factories.staff())
    withdraw(cast.withdrawn, actor=None)
    return cast


def export(study, folder, *options):
    return output_of("export", study.slug, "--out", folder, *options)


def rows_of(folder, table):
    with (folder / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def edit_csv(path, where, **changes):
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    row = next(row for row in rows if all(row[key] == str(where[key]) for key in where))
    row.update(changes) if changes else rows.remove(row)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def readme_lines(folder, language):
    return re.search(rf"```{language}\n(.*?)```", (folder / "README.md").read_text(), re.S)[1]


def run_in_python(folder):
    """The names that the README's lines leave behind."""
    names = {}
    with chdir(folder):
        exec(readme_lines(folder, "python"), names)
    return names


def against_the_profiles(folder):
    """All that the official Data Package profiles find wrong with a dataset's descriptor."""
    descriptor, mistakes = json.loads((folder / "datapackage.json").read_bytes()), []
    for package, path in _PROFILES:
        profile = json.loads(distribution(package).locate_file(path).read_bytes())
        kind = validator_for(profile)
        found = kind(profile, format_checker=kind.FORMAT_CHECKER).iter_errors(descriptor)
        mistakes += [f"{path}: {each.json_path}: {each.message[-80:]}" for each in found]
    return mistakes


def recording_of(folder, run):
    path = folder / "recordings" / run.game_identifier / f"{run.token}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()]


def text_in(folder):
    files = (path for path in folder.rglob("*.*") if path.suffix != ".parquet")
    return "".join(path.read_bytes().decode() for path in files if path.is_file())
