"""The figures of a dataset, game by game."""

from collections.abc import Sequence
from dataclasses import dataclass

from studyplatform.analysis.attempts import Attempt, level_counts_in
from studyplatform.analysis.exports.extract import Extract
from studyplatform.analysis.figures import by_game, figures_from, game_figures
from studyplatform.analysis.models import Baseline
from studyplatform.analysis.results.formats import LEVELS_UNKNOWN
from studyplatform.catalog.models import GameVersion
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


def summarise(extract: Extract, attempts: Sequence[Attempt]) -> list[GameSummary]:
    figures = figures_from(attempts, level_counts_in(extract.study, attempts), extract.rule)
    return [
        GameSummary(identifier, seed, extract.installed.get(identifier), levels)
        for (identifier, seed), levels in by_game(figures.baselines).items()
    ]
