import csv
import io
import re
from collections import Counter
from pathlib import Path

import pytest
from django.core.management import CommandError
from openpyxl import Workbook

from studyplatform.datasets.exports.tables import all_tables
from studyplatform.play.models import Run
from studyplatform.studies.models import Study
from tests.support import factories
from tests.support.commands import baselines, output_of
from tests.support.games import LEFT, WINNING

pytestmark = pytest.mark.django_db
HEADER = "run,game,level,actions,completed\n"
CLEAN = (
    f"{HEADER}zoë,ab12-v1,1,10,true\nzoë,ab12-v1,2,0,false\n"
    "b,ab12-v1,1,1200,true\nb,ab12-v1,2,7,false\n"
)


def workbook(*sheets):
    book, content = Workbook(), io.BytesIO()
    for text in sheets:
        sheet = book.create_sheet()
        for row in csv.reader(text.splitlines()):
            typed = {"true": True, "false": False}
            sheet.append([int(cell) if cell.isdigit() else typed.get(cell, cell) for cell in row])
    book.save(content)
    return content.getvalue()


@pytest.fixture
def load(tmp_path):
    def import_content(*contents, study="outside"):
        paths = [tmp_path / f"counts{index}.csv" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return output_of("import_runs", *paths, "--study", study)

    return import_content


def figures(slug="outside"):
    return [(r["game"], r["level"], r["baseline"], r["n_reached"]) for r in baselines(slug)]


def test_the_real_runs_give_the_published_baseline_on_107_of_123_levels(human_data):
    output_of("import_runs", human_data / "runs.csv", "--study", "human")
    ours = {(row["game"], row["level"]): row["baseline"] for row in baselines("human")}
    with (human_data / "published_baselines.csv").open() as file:
        published = {
            (row["game"], int(row["level"])): int(row["baseline_actions"])
            for row in csv.DictReader(file)
        }

    assert ours.keys() == published.keys()
    assert (len(ours), Run.objects.filter(verdict="imported").count()) == (123, 242)
    differing = Counter(
        game[:4] for game, level in ours if ours[game, level] != published[game, level]
    )
    assert (123 - differing.total(), set(differing)) == (107, {"lp85", "vc33", "g50t"})


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        "Étude d’été\r".encode("cp1252") + CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("1200", "1\u00a0200").encode("utf-16-le"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1200", "1200,0"),
        "Our study, spring\n\n" + CLEAN.replace("\n", "\n,,,,\n"),
        CLEAN.replace(",", " , ").replace("run ", "RUN").replace("ab12", "AB12"),
        CLEAN.replace("true", "Yes").replace("false", "0").replace("\n", ",\n"),
        HEADER + "".join(reversed(CLEAN.splitlines(keepends=True))),
        CLEAN.replace("zoë", "zoe\u0308", 1).replace("1200", "1.200E+03"),
        workbook("Notes", "Our study\n\n" + CLEAN),
    ],
    ids=range(12),
)
def test_a_file_reads_the_same_however_it_was_saved(load, saved):
    load(saved)
    assert figures() == [("ab12-v1", 1, 1200, 2), ("ab12-v1", 2, None, 2)]
    assert {run.source_id for run in Run.objects.all()} == {"zoë", "b"}


def test_importing_twice_adds_nothing(load):
    assert "added to outside: 2. Already there: 2" in load(CLEAN, CLEAN)
    assert "added to outside: 0. Already there: 2" in load(CLEAN)
    with pytest.raises(CommandError, match=r"row 4: run 'b' .* other counts"):
        load(CLEAN.replace("1200", "1201"))
    assert Run.objects.count() == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no runs to import"),
        (b"PK\x03\x04", "is a workbook"),
        (b"\x89PNG\x00\x00\x81", "is not text"),
        ("run,game,level\n", "row 1: the header lacks actions, completed"),
        (CLEAN + "c,ab12-v1,1,many,true", "row 6: actions is 'many'"),
        pytest.param(workbook(CLEAN, CLEAN), "on several sheets", id="two sheets"),
        (CLEAN + "c,ab12-v1,1,1.2E+03,true", "row 6: actions is '1.2E+03'"),
        (CLEAN + "c,ab12-v1,1,-1,true", "row 6: actions is '-1'"),
        (CLEAN + "c,ab12-v1,1,1.000,true", "row 6: actions is '1.000'"),
        (CLEAN + "c,ab12-v1,1,1,200,true", "row 6: it has 6 values"),
        (CLEAN + "c,ab12-v1,1,0,true", "row 6: a completed level takes at least one action"),
        (CLEAN + "c,ab12-v1,0,5,true", "row 6: level is '0'"),
        (CLEAN + "c,ab12-v1,1,5,maybe", "row 6: completed is 'maybe'"),
        (CLEAN + "c,ab12-v1,1,5", "row 6: completed is empty"),
        (CLEAN + ",ab12-v1,1,5,true", "row 6: run is empty"),
        (CLEAN + "c,=cmd(),1,5,true", "row 6: game is '=cmd()'"),
        (CLEAN + "c,ab12-v1,2,5,true", "row 6: run 'c' has level 2 but no level 1"),
        (CLEAN + "b,ab12-v1,2,5,true", "row 6: run 'b' has level 2 twice"),
        (CLEAN + "b,ab12-v1,3,5,true", "row 6: run 'b' goes on after not completing level 2"),
        (f"simulated,{HEADER}true,c,ab12-v1,1,5,true", "row 2: it is marked simulated"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_whole_with_its_row_and_cause(load, content, cause):
    with pytest.raises(CommandError, match=rf"counts1\.csv.*{re.escape(cause)}"):
        load(CLEAN.replace("ab12", "fine"), content)
    assert not Study.objects.exists()


def test_seeds_and_versions_are_never_pooled_and_imports_stay_in_their_study(load):
    load(f"seed,{HEADER}0,a,ab12-v1,1,5,true\n1,b,ab12-v1,1,6,true\n0,c,ab12-v2,1,7,true")
    load(CLEAN, study="other")
    rows = [(row["game"], row["seed"], row["baseline"]) for row in baselines("outside")]
    assert rows == [("ab12-v1", 0, 5), ("ab12-v1", 1, 6), ("ab12-v2", 0, 7)]


def test_a_studys_levels_file_imports_to_the_same_baselines_and_never_doubles_itself(load):
    study = factories.study()
    factories.played(study, [LEFT, *WINNING])
    factories.played(study, WINNING[:4])
    repeat = factories.played(study, [LEFT] * 9 + WINNING[:3])
    Run.objects.filter(pk=repeat.pk).update(verdict="repeat")
    exported = "".join(all_tables()["levels"].csv(study))

    load(exported, study="copy")
    assert figures("copy") == figures(study.slug)
    assert "Already there: 2" in load(exported, study=study.slug)


def test_the_worked_example_in_the_docs(load):
    page = (Path(__file__).parents[2] / "docs/how-to/researchers/importing.md").read_text()
    given, shown = re.findall(r"```csv\n(.*?)```", page, re.DOTALL)
    load(given, study="pilot")
    printed = output_of("baselines", "pilot", "--format", "csv")
    assert [",".join(row[:5]) for row in csv.reader(printed.splitlines())] == shown.splitlines()
