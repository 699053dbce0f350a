"""Charts across a study's games."""

from collections.abc import Sequence

from studyplatform.results.charts import table as cells
from studyplatform.results.charts.axes import Axis, Rows
from studyplatform.results.charts.chart import Chart
from studyplatform.results.charts.drawing import BLUE, ORANGE, QUIET, Drawing
from studyplatform.results.charts.table import ChartRow, ChartTable, TextCell
from studyplatform.results.formats import MISSING, count, counted, percent, span
from studyplatform.results.games import GameResults
from studyplatform.results.planner import GamePlan, SamplePlan


def solve_rates_chart(games: Sequence[GameResults]) -> Chart:
    drawing = Drawing()
    top = drawing.legend(
        ("dot", BLUE, "Beaten by at least two"),
        ("cross", ORANGE, "Beaten by fewer"),
        ("bar", QUIET, "95% Wilson interval"),
    )
    rows = Rows(drawing, [game.name for game in games], top, 34)
    axis = Axis.shares(rows.left, drawing.right)
    axis.draw(drawing, rows.top, rows.bottom, "Share of counted runs that beat the game", percent)
    for game, y in zip(games, rows.middles, strict=True):
        figures = game.figures
        if not figures.solve_interval:
            why = "No runs yet" if figures.levels else "Number of levels not known"
            drawing.text(axis.left + 6, y, why, fill=QUIET)
            continue
        low, high = figures.solve_interval
        drawing.whisker(axis.x(low), axis.x(high), y, QUIET)
        at = (axis.x(figures.solve_rate or 0), y)
        if figures.beaten_by_two:
            drawing.mark("dot", at, BLUE, 5)
        else:
            drawing.mark("cross", at, ORANGE, 5)
    note = (
        "A run beats a game by completing its last level. One whose player left, or lost the link "
        "and never came back, counts as not beating it. ARC Prize kept a game only if at least "
        "two people beat it."
    )
    if cut_short := sum(game.figures.cut_short for game in games):
        note += f" The rates leave out {counted(cut_short, 'run')} that a platform fault cut short."
    if any(game.figures.levels is None for game in games):
        note += " A game’s number of levels is known once the game is installed."
    columns = ["Game", "Beat it", "Rate", "95% interval", "At least two"]
    table = ChartTable(columns, [_solve_rate_row(game) for game in games])
    return Chart("Solve rate by game", note, drawing, rows.chart_height, table)


def _solve_rate_row(game: GameResults) -> ChartRow:
    figures = game.figures
    if figures.beaten is None:
        return ChartRow(game.name, [TextCell("levels unknown"), MISSING, MISSING, MISSING], game)
    written = [
        cells.out_of(figures.beaten, figures.played),
        percent(figures.solve_rate),
        span(figures.solve_interval, percent),
        "Yes" if figures.beaten_by_two else "No",
    ]
    return ChartRow(game.name, written, game)


def plan_chart(plan: SamplePlan) -> Chart:
    drawing = Drawing()
    rows = Rows(drawing, [each.game.name for each in plan.games], 8, 34)
    axis = Axis.linear(plan.more or 0, rows.left, drawing.width - 110)
    axis.draw(drawing, rows.top, rows.bottom, "More participants in the study")
    for game, y in zip(plan.games, rows.middles, strict=True):
        if not (level := game.hardest):
            drawing.text(axis.left + 6, y, "No estimate", fill=QUIET)
            continue
        end = axis.x(level.more or 0)
        drawing.bar(axis.left, end, y, 18, BLUE)
        told = f"{level.more:,} (level {level.baseline.level})" if level.more else "Enough already"
        drawing.text(end + 6, y, told)
    note = (
        f"For each game’s most demanding level, beyond the {counted(plan.so_far, 'participant')} "
        "so far. It gives that level about four chances in five of so narrow an interval, if "
        "counts are log-normal, and the same share of all participants as so far is given the game "
        "and finishes that level."
    )
    if plan.unplanned:
        note += f" It leaves out {counted(plan.unplanned, 'level')} with no estimate."
    title = f"Participants needed for intervals within ±{plan.per_cent}%"
    columns = ["Game", "Most demanding level", "More participants", "Levels with no estimate"]
    table = ChartTable(columns, [_plan_row(game) for game in plan.games])
    return Chart(title, note, drawing, rows.chart_height, table)


def _plan_row(plan: GamePlan) -> ChartRow:
    level, game = plan.hardest, plan.game
    if level is None:
        return ChartRow(game.name, [MISSING, TextCell("no estimate"), count(plan.unplanned)], game)
    return ChartRow(
        game.name, [*map(count, (level.baseline.level, level.more, plan.unplanned))], game
    )
