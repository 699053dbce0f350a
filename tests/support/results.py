"""Studies with results to show, and ways to read what is shown."""

import random
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from studyplatform.results.services import store_baselines
from studyplatform.studies.models import Study
from tests.support import factories
from tests.support.commands import output_of

GAME = "ab12-v1"


def imported_study(runs):
    """From each run's counts on the levels of `GAME`. A negative one was not completed."""
    rows = [
        f"r{index},{GAME},{level},{abs(actions)},{actions > 0}\n"
        for index, counts in enumerate(runs)
        for level, actions in enumerate(counts, start=1)
    ]
    slug = factories.unique("study-")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "counts.csv"
        file.write_text("run,game,level,actions,completed\n" + "".join(rows))
        output_of("import_runs", file, "--study", slug)
    study = Study.objects.get(slug=slug)
    store_baselines(study)
    return study


def crowd(size):
    """Winners of three levels, in about 30 actions each."""
    chance = random.Random(size)
    return [[round(30 * chance.lognormvariate(0, 0.3)) for _ in range(3)] for _ in range(size)]


def words_in(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())
