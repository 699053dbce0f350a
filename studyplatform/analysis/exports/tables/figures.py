"""The tables of figures: per level and per game."""

from collections.abc import Sequence

from studyplatform.analysis.exports.columns import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    Column,
    as_share,
    one_of,
)
from studyplatform.analysis.exports.summary import GameSummary
from studyplatform.analysis.exports.table import FigureTable
from studyplatform.analysis.models import Baseline
from studyplatform.scoring.baselines import Rule

CAVEATS = (
    "The Kaplan–Meier median also counts unfinished attempts, censored at the actions spent. "
    "It is a sensitivity figure only, since giving up is informative.",
    "Every figure is conditional on reaching the level: later levels rest on stronger players.",
)


def _part(values: Sequence[float] | None, index: int) -> float | None:
    return values[index] if values else None


BASELINES = FigureTable[Baseline](
    name="baselines",
    description="A row per level: the baseline, its uncertainty, and the runs that it rests on.",
    key=("game", "seed", "level"),
    rows=lambda games: (level for game in games for level in game.levels),
    notes="Figures describe the counted runs that completed the level, unless they say otherwise. "
    "The interval is exact and distribution-free, from symmetric order statistics, and is for the "
    "median whatever the rule. Quartiles are observed values, `sorted(counts)[n * k // 4]`. "
    f"Rates are rounded to four places.\n\n{' '.join(CAVEATS)}",
    columns=[
        Column("game", "The game id.", lambda row: row.game_identifier),
        Column("level", "The level, from 1.", lambda row: row.level, INTEGER),
        Column(
            "baseline",
            "Actions, by the rule. Empty if too few completed the level.",
            lambda row: row.actions,
            NUMBER,
        ),
        Column(
            "n_reached", "Counted runs that reached the level.", lambda row: row.n_reached, INTEGER
        ),
        Column(
            "n_completed", "Counted runs that completed it.", lambda row: row.n_completed, INTEGER
        ),
        Column("seed", "The game's seed.", lambda row: row.seed, INTEGER),
        Column("rule", f"{one_of(Rule)}.", lambda row: str(row.rule)),
        Column(
            "ci_low",
            "The 95% interval for the median: its lower end.",
            lambda row: _part(row.figures.interval, 0),
            INTEGER,
        ),
        Column("ci_high", "Its upper end.", lambda row: _part(row.figures.interval, 1), INTEGER),
        Column(
            "ci_note",
            "If there is no interval, why.",
            lambda row: row.figures.interval_note or None,
        ),
        Column(
            "km_median",
            "The Kaplan–Meier median. Empty if survival never falls below one half.",
            lambda row: row.figures.km_median,
            INTEGER,
        ),
        Column(
            "completion_rate",
            "`n_completed` over `n_reached`.",
            lambda row: as_share(row.figures.completion_rate),
            NUMBER,
        ),
        Column(
            "completion_low",
            "Its 95% Wilson interval: the lower end.",
            lambda row: as_share(_part(row.figures.completion_interval, 0)),
            NUMBER,
        ),
        Column(
            "completion_high",
            "The upper end.",
            lambda row: as_share(_part(row.figures.completion_interval, 1)),
            NUMBER,
        ),
        Column(
            "q1",
            "The first quartile of actions.",
            lambda row: _part(row.figures.quartiles, 0),
            INTEGER,
        ),
        Column("median", "The upper median of actions.", lambda row: row.figures.median, INTEGER),
        Column("q3", "The third quartile.", lambda row: _part(row.figures.quartiles, 2), INTEGER),
        Column(
            "median_seconds",
            "The upper median of time, where it is known.",
            lambda row: row.figures.median_seconds,
            NUMBER,
        ),
        Column(
            "median_resets",
            "The upper median of resets, where they are known.",
            lambda row: row.figures.median_resets,
            INTEGER,
        ),
        Column(
            "fewest_known",
            "The fewest actions in any run, counted or not, unless its replay diverged.",
            lambda row: row.fewest_known,
            INTEGER,
        ),
        Column(
            "execution",
            "What the level takes once it is understood: the fewest known.",
            lambda row: row.figures.execution,
            INTEGER,
        ),
        Column(
            "exploration",
            "What the median finisher spent beyond that.",
            lambda row: row.figures.exploration,
            INTEGER,
        ),
    ],
)

GAMES = FigureTable[GameSummary](
    name="games",
    description="A row per game and seed: how many beat it.",
    key=("game", "seed"),
    rows=lambda games: games,
    notes="Where `levels` is empty, so are `n_beaten`, `beaten_by_two` and the solve rate.",
    columns=[
        Column("game", "The game id.", lambda game: game.identifier),
        Column("seed", "The game's seed.", lambda game: game.seed, INTEGER),
        Column(
            "levels",
            "How many levels it has. Empty if that is not known.",
            lambda game: game.figures.levels,
            INTEGER,
        ),
        Column(
            "installed",
            "If false, `levels` is what imported files stated, if they did.",
            lambda game: game.version is not None,
            BOOLEAN,
        ),
        Column(
            "n_played",
            "Counted runs, less `n_cut_short`.",
            lambda game: game.figures.played,
            INTEGER,
        ),
        Column(
            "n_beaten",
            "Those that completed its last level.",
            lambda game: game.figures.beaten,
            INTEGER,
        ),
        Column(
            "solve_rate",
            "`n_beaten` over `n_played`.",
            lambda game: as_share(game.figures.solve_rate),
            NUMBER,
        ),
        Column(
            "solve_low",
            "Its 95% Wilson interval: the lower end.",
            lambda game: as_share(_part(game.figures.solve_interval, 0)),
            NUMBER,
        ),
        Column(
            "solve_high",
            "The upper end.",
            lambda game: as_share(_part(game.figures.solve_interval, 1)),
            NUMBER,
        ),
        Column(
            "beaten_by_two",
            "Whether at least two beat it.",
            lambda game: game.figures.beaten_by_two,
            BOOLEAN,
        ),
        Column(
            "metadata",
            "Where a dataset has its file for the toolkit.",
            lambda game: game.metadata_path,
        ),
        Column(
            "metadata_withheld", "If it has none, why.", lambda game: game.metadata_withheld or None
        ),
        Column(
            "n_cut_short",
            "Counted runs that a platform fault ended. Only their completed levels count.",
            lambda game: game.figures.cut_short,
            INTEGER,
        ),
    ],
)
