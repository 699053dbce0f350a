"""The signature chart: levels completed against cumulative actions, a line per run."""

from collections.abc import Iterator, Mapping

from studyplatform.results.charts.chart import Chart
from studyplatform.results.charts.drawing import BLUE, GREEN, INK, ORANGE, QUIET, Drawing, Shape
from studyplatform.results.charts.paths import Plot
from studyplatform.results.charts.table import Row, Table
from studyplatform.results.formats import LEVELS_UNKNOWN, count, counted
from studyplatform.results.games import GameResults
from studyplatform.scoring.levels import GameFigures


def signature_chart(
    game: GameResults, *, log: bool = False, links: Mapping[str, str] | None = None
) -> Chart:
    """With `links`, by run, each line leads somewhere. A file has none, and names no run."""
    drawing = Drawing()
    top = drawing.legend(
        *_endings(game.figures),
        ("square", INK, f"Baseline ({game.rule.label})"),
        ("diamond", GREEN, "Best known path"),
    )
    references = [*game.baseline_path, *game.best_path]
    plot = Plot.drawn(drawing, top, len(game.levels), game.paths, references, log=log)
    plot.draw_runs(drawing, game.paths, links or {})
    plot.draw_reference(drawing, game.best_path, GREEN, "diamond", stroke_dasharray="6 4")
    plot.draw_reference(drawing, game.baseline_path, INK, "square")

    note = (
        f"A line for each of {counted(game.figures.counted, 'counted run')}, through the action "
        f"that completed each level. The baseline adds up each level’s {game.rule.label} among "
        "those who completed it. The best known path adds up the fewest actions known for each "
        "level, which may come from different runs."
    )
    if game.figures.levels is None:
        note += f" Who beat the game cannot be said, as {LEVELS_UNKNOWN}."
    if beyond := sum(plot.is_beyond(path.actions) for path in game.paths):
        longest = max(path.actions for path in game.paths)
        note += (
            f" Arrows mark {counted(beyond, 'run')} that went past the right edge, "
            f"the longest to {longest:,} actions."
        )
    title = f"{game.name}: levels completed against actions"
    return Chart(title, note, drawing, plot.bottom + 46, _table(game))


def _endings(figures: GameFigures) -> Iterator[tuple[Shape, str, str]]:
    if figures.beaten is None:
        yield "ring", QUIET, f"Counted runs ({figures.counted:,})"
        return
    yield "dot", BLUE, f"Beat the game ({figures.beaten:,})"
    yield "cross", ORANGE, f"Ended sooner ({figures.played - figures.beaten:,})"
    if figures.cut_short:
        yield "ring", QUIET, f"Cut short by a fault ({figures.cut_short:,})"


def _table(game: GameResults) -> Table:
    baseline, best = dict(enumerate(game.baseline_path, 1)), dict(enumerate(game.best_path, 1))
    return Table(
        ["Levels completed", "Runs", "Baseline, cumulative", "Best known, cumulative"],
        [
            Row(str(n), [*map(count, (level.n_completed, baseline.get(n), best.get(n)))], game, n)
            for n, level in enumerate(game.levels, start=1)
        ],
    )
