import re
import shlex
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
from django.core.management import CommandError
from hypothesis import given, settings
from hypothesis import strategies as st

from studyplatform.results.charts import level, levels, paths
from studyplatform.results.charts.axes import Rows
from studyplatform.results.charts.chart import JOURNAL_WIDTHS, Layout
from studyplatform.results.charts.drawing import FONT_SIZE, Drawing, width_of
from studyplatform.results.charts.registry import CHARTS
from studyplatform.results.games import games_from
from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.figures import Attempt, figures_from
from tests.support.commands import output_of
from tests.support.results import GAME, imported_study, words_in

MANUAL = (Path(__file__).parents[2] / "docs/concepts/statistics.md").read_text()
_counts = st.lists(st.integers(0, 12) | st.integers(0, 10**9), min_size=1, max_size=3)


def test_the_worked_example_gives_its_table_and_a_chart(db, human_data, tmp_path, monkeypatch):
    example = MANUAL.split("## A worked example")[1].split("\n## ")[0]
    (tmp_path / "runs.csv").write_bytes((human_data / "runs.csv").read_bytes())
    monkeypatch.chdir(tmp_path)
    commands = re.findall("^studyplatform (.+)$", example, re.MULTILINE)
    printed = [output_of(*shlex.split(command)) for command in commands]

    assert printed[-1] == "".join(re.findall(r"^\|.*\n", example, re.MULTILINE))
    chart = words_in((tmp_path / "signature.svg").read_text())
    assert "levels completed against actions" in chart
    assert "Kaplan–Meier median" in words_in((tmp_path / "distribution.svg").read_text())


def test_the_manual_names_every_chart():
    assert [name for name in CHARTS if f"`{name}`" not in MANUAL] == []


@settings(max_examples=40)
@given(
    st.lists(st.tuples(_counts, st.booleans()), max_size=8),
    st.sampled_from(Rule),
    st.sampled_from(["", *JOURNAL_WIDTHS]),
)
def test_every_mark_lies_within_its_chart(runs, rule, width):
    def attempt(index, counts, won):
        reached = [
            LevelCount(number, actions, number < len(counts) or (won and number == 3))
            for number, actions in enumerate(counts, start=1)
        ]
        return Attempt(f"r{index}", GAME, 0, reached)

    attempts = [attempt(index, *run) for index, run in enumerate(runs)]
    (game,) = games_from(figures_from(attempts, {(GAME, 0): 3}, rule).baselines)
    for draw in (
        partial(paths.signature_chart, game),
        partial(paths.signature_chart, game, log=True),
        partial(levels.distribution_chart, game),
        partial(levels.dropout_chart, game),
        partial(levels.exploration_chart, game),
        partial(level.histogram_chart, game, 2),
        partial(level.survival_chart, game, 2),
    ):
        chart = Layout(width).drawn(draw)
        svg = chart.inline()
        points = re.findall(r'"M(\S+) (-?[\d.]+)', svg) + re.findall(
            r"(-?\d+\.\d),(-?\d+\.\d)", svg
        )
        assert points
        assert all(
            0 <= float(x) <= chart.drawing.width and 0 <= float(y) <= chart.height
            for x, y in points
        )
        assert 'width="-' not in svg
        assert all(len(row.cells) == len(chart.table.columns) - 1 for row in chart.table.rows)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["signature", "--game", "zz99"], f"games with results: {GAME}"),
        (["signature", "--simulated"], "has no results yet"),
        (["histogram"], "Choose a level of ab12-v1, from 1 to 2"),
        (["group-actions"], "A comparison needs two groups"),
        (["flow", "--out", "flow.png"], "must end in .svg"),
        (["flow", "--out", "missing/flow.svg"], "cannot be written: No such file"),
    ],
)
def test_the_command_names_what_is_wrong(db, tmp_path, monkeypatch, arguments, reason):
    study = imported_study([[3, -4]])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CommandError, match=reason):
        output_of("chart", study.slug, *arguments)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "name", ["Second-year psychology students, Leiden, autumn", "W" * 100, "北京大学心理学系" * 5]
)
def test_a_long_label_is_whole_and_stays_inside_its_chart(name):
    drawing = Drawing()
    rows = Rows(drawing, ["Level 1: short", f"Level 1: {name}", "Level 2: short"], top=10)
    lines = list(drawing.element)
    assert name.replace(" ", "") in "".join(line.text for line in lines).replace(" ", "")
    assert all(width_of(line.text) < float(line.get("x")) < drawing.width / 2 for line in lines)
    heights = [rows.top, *(float(line.get("y")) for line in lines)]
    assert all(below - above >= FONT_SIZE for above, below in pairwise(heights))
    assert heights[-1] < rows.bottom
