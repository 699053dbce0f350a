"""The signature chart, with an agent's line over people's."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from studyplatform.agents.scores.sheet import ScoredGame
from studyplatform.results.charts.chart import Chart
from studyplatform.results.charts.drawing import BLUE, INK, ORANGE, QUIET, WHITE, Drawing, Shape
from studyplatform.results.charts.paths import Plot
from studyplatform.results.charts.table import Table
from studyplatform.results.games import RunPath

_PURPLE = "#8a2be2"


def agent_chart(
    game: ScoredGame,
    agent: RunPath,
    people: Sequence[RunPath],
    links: Mapping[str, str],
    *,
    log: bool,
    simulated: bool,
) -> Chart:
    drawing, won = Drawing(), sum(path.won for path in people)
    cut_short = sum(path.is_undecided for path in people)
    baseline, completions = list(accumulate(game.baselines)), list(accumulate(agent.completed))
    legend: list[tuple[Shape, str, str]] = [("diamond", _PURPLE, "The agent")]
    if baseline:
        legend.append(("square", INK, "Baseline"))
    if people:
        who = "Simulated players" if simulated else "People"
        legend.append(("dot", BLUE, f"{who} who beat the game ({won:,})"))
        sooner = len(people) - won - cut_short
        legend.append(("cross", ORANGE, f"{who} who ended sooner ({sooner:,})"))
    if cut_short:
        legend.append(("ring", QUIET, f"Cut short by a fault ({cut_short:,})"))
    # An agent's fruitless thousands on its last level would squash everything else.
    in_view = [*baseline, *completions, agent.actions if log or not (people or baseline) else 0]
    top = drawing.legend(*legend)
    plot = Plot.drawn(drawing, top, game.version.level_count, people, in_view, log=log)
    plot.draw_runs(drawing, people, links)
    plot.draw_reference(drawing, baseline, INK, "square")

    points = plot.through(completions, agent.unfinished)
    is_beyond = plot.is_beyond(agent.actions)
    line = drawing.add("g", class_="agent", stroke_linejoin="round")
    line.line(points, WHITE, 6, opacity="0.85")
    line.line(points, _PURPLE, 3.2)
    for point in points[1 : len(completions) + 1]:
        line.mark("diamond", point, _PURPLE, 5.5)
    if not agent.won:
        line.mark("arrow" if is_beyond else "cross", points[-1], _PURPLE, 5)

    note = "Each line passes through the action that completed each level."
    if is_beyond:
        note += f" The agent’s goes past the right edge, to {agent.actions:,} actions."
    title = f"{game.version.identifier}: levels completed against actions"
    return Chart(title, note, drawing, plot.bottom + 46, Table([], []))
