"""The columns of figures, by level and by game, that releases and datasets share."""

from collections.abc import Sequence
from dataclasses import dataclass

from studyplatform.catalog.models import GameVersion
from studyplatform.files.columns import BOOLEAN, INTEGER, NUMBER, Column, as_share, one_of
from studyplatform.results.figures import game_figures
from studyplatform.results.formats import LEVELS_UNKNOWN
from studyplatform.results.models import Baseline
from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.levels import GameFigures


@dataclass(frozen=True)
class GameSummary:
    identifier: str
    seed: int
    version: GameVersion | None  # if it is installed
    levels: Sequence[Baseline]

    @property
    def figures(self) -> GameFigures:
        return game_figures(self.levels)

    @property
    def metadata_withheld(self) -> str:
        """Why, if so. The toolkit takes baselines by position, so a list must be whole."""
        if self.figures.levels is None:
            return LEVELS_UNKNOWN
        missing = [str(level.level) for level in self.levels if level.actions is None]
        if not missing:
            return ""
        return f"no baseline for level{'s' * (len(missing) > 1)} {', '.join(missing)}"

    @property
    def metadata_path(self) -> str | None:
        """The toolkit plays seed 0 unless told, so it must not find another seed's by itself."""
        if self.metadata_withheld:
            return None
        name = f"metadata.seed-{self.seed}.json" if self.seed else "metadata.json"
        return f"games/{self.identifier}/{name}"


def _part(values: Sequence[float] | None, index: int) -> float | None:
    return values[index] if values else None


LEVEL_COLUMNS: Sequence[Column[Baseline]] = [
    Column("game", "The game id.", lambda row: row.game_identifier),
    Column("level", "The level, from 1.", lambda row: row.level, INTEGER),
    Column(
        "baseline",
        "Actions, by the rule. Empty if too few completed the level.",
        lambda row: row.actions,
        NUMBER,
    ),
    Column("n_reached", "Counted runs that reached the level.", lambda row: row.n_reached, INTEGER),
    Column("n_completed", "Counted runs that completed it.", lambda row: row.n_completed, INTEGER),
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
]


GAME_COLUMNS: Sequence[Column[GameSummary]] = [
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
]
