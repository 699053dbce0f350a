"""The signature chart: levels completed against cumulative actions, a line per run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from studyplatform.analysis.charts.axes import Axis, Upright
from studyplatform.analysis.charts.chart import Chart
from studyplatform.analysis.charts.drawing import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    RIGHT,
    WHITE,
    Drawing,
    Point,
    Shape,
)
from studyplatform.analysis.charts.table import Row, Table
from studyplatform.analysis.results.formats import count, counted
from studyplatform.analysis.results.games import GameResults, RunPath
from studyplatform.scoring.quantiles import quartiles

_LEFT, _PLOT_HEIGHT = 48, 360
_MOST_LEVEL_TICKS = 15


@dataclass(frozen=True)
class _Plot:
    axis: Axis
    top: float
    levels: int

    @property
    def bottom(self) -> float:
        return self.top + _PLOT_HEIGHT

    @cached_property
    def upright(self) -> Upright:
        ticks = range(self.levels % self._step, self.levels + 1, self._step)
        # Level 0 is lifted off the axis, so that the runs that ended there can be seen.
        return Upright(ticks, self.top + 8, self.bottom - 14)

    @property
    def _step(self) -> int:
        return math.ceil(self.levels / _MOST_LEVEL_TICKS)

    def is_beyond(self, actions: float) -> bool:
        return actions > self.axis.ticks[-1]

    def through(self, totals: Sequence[float], unfinished: int = 0) -> list[Point]:
        """A path's corners, as far as the right edge."""
        stops = [(total, level) for level, total in enumerate([0, *totals])]
        if unfinished:
            stops.append((stops[-1][0] + unfinished, len(totals)))
        points: list[Point] = []
        for actions, level in stops:
            x, y = self.axis.x(actions), self.upright.y(level)
            if self.is_beyond(actions):
                last_x, last_y = points[-1]
                return [*points, (RIGHT, last_y + (y - last_y) * (RIGHT - last_x) / (x - last_x))]
            points.append((x, y))
        return points


def signature_chart(
    game: GameResults, *, log: bool = False, links: Mapping[str, str] | None = None
) -> Chart:
    """With `links`, by run, each line leads somewhere. A file has none, and names no run."""
    drawing, played, beaten = Drawing(), game.figures.played, game.figures.beaten
    top = drawing.legend(
        ("dot", BLUE, f"Beat the game ({beaten:,})"),
        ("cross", ORANGE, f"Ended sooner ({played - beaten:,})"),
        ("square", INK, f"Baseline ({game.rule.label})"),
        ("diamond", GREEN, "Best known path"),
    )
    plot = _Plot(_axis_for(game, log), top, len(game.levels))
    plot.axis.draw(drawing, plot.top, plot.bottom, "Cumulative actions")
    plot.upright.draw(drawing, plot.axis, "Levels completed")
    runs = drawing.add("g", class_="runs", stroke_linejoin="round")
    opacity = max(0.08, min(0.7, 3.2 / math.sqrt(played or 1)))
    for path in reversed(game.paths):
        _draw_run(_group_for(runs, path, plot, links), plot, path, opacity)
    _draw_reference(drawing, plot, game.best_path, GREEN, "diamond", stroke_dasharray="6 4")
    _draw_reference(drawing, plot, game.baseline_path, INK, "square")

    note = (
        f"A line for each of {counted(played, 'counted run')}, through the action that completed "
        f"each level. The baseline adds up each level’s {game.rule.label} among those who "
        "completed it. The best known path adds up the fewest actions known for each level, "
        "which may come from different runs."
    )
    if beyond := sum(plot.is_beyond(path.actions) for path in game.paths):
        longest = max(path.actions for path in game.paths)
        note += (
            f" Arrows mark {counted(beyond, 'run')} that went past the right edge, "
            f"the longest to {longest:,} actions."
        )
    title = f"{game.name}: levels completed against actions"
    return Chart(title, note, drawing, plot.bottom + 46, _table(game))


def _table(game: GameResults) -> Table:
    baseline, best = dict(enumerate(game.baseline_path, 1)), dict(enumerate(game.best_path, 1))
    return Table(
        ["Levels completed", "Runs", "Baseline, cumulative", "Best known, cumulative"],
        [
            Row(str(n), [*map(count, (level.n_completed, baseline.get(n), best.get(n)))], game, n)
            for n, level in enumerate(game.levels, start=1)
        ],
    )


def _axis_for(game: GameResults, log: bool) -> Axis:
    totals = [path.actions for path in game.paths]
    references = [*game.baseline_path, *game.best_path]
    if log:
        return Axis.log([1, *totals, *references], _LEFT, RIGHT)
    # One very long run would squash all the others, so the axis stops short of outliers.
    winners = [path.actions for path in game.paths if path.won]
    return Axis.linear(max(_usual_most(totals), _usual_most(winners), *references), _LEFT, RIGHT)


def _usual_most(totals: Sequence[int]) -> int:
    if not (spread := quartiles(totals)):
        return 0
    low, _, high = spread
    return max(total for total in totals if total <= high + 2 * (high - low))


def _group_for(
    runs: Drawing, path: RunPath, plot: _Plot, links: Mapping[str, str] | None
) -> Drawing:
    if links is None or path.run not in links:
        return runs.add("g")
    told = f"{len(path.completed)} of {plot.levels} levels in {counted(path.actions, 'action')}"
    return runs.add("g", data_href=links[path.run], data_told=told)


def _draw_run(group: Drawing, plot: _Plot, path: RunPath, opacity: float) -> None:
    points = plot.through(list(accumulate(path.completed)), path.unfinished)
    colour = BLUE if path.won else ORANGE
    group.line(points, colour, 1.2, opacity=f"{opacity:.2f}")
    ending: Shape = "arrow" if plot.is_beyond(path.actions) else "dot" if path.won else "cross"
    group.mark(ending, points[-1], colour, 3, opacity=min(1, 2.5 * opacity))


def _draw_reference(
    drawing: Drawing, plot: _Plot, totals: Sequence[float], colour: str, shape: Shape, **style: str
) -> None:
    points = plot.through(totals)
    drawing.line(points, WHITE, 5, opacity="0.85")
    drawing.line(points, colour, 2.4, **style)
    for point in points[1:]:
        drawing.mark(shape, point, colour, 5 if shape == "diamond" else 3.5)
