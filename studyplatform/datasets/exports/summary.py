"""The figures of a dataset, game by game."""

from collections.abc import Sequence

from studyplatform.datasets.exports.extract import Extract
from studyplatform.results.attempts import Attempt, level_counts_in
from studyplatform.results.figures import by_game, figures_from
from studyplatform.results.tables import GameSummary


def summarise(extract: Extract, attempts: Sequence[Attempt]) -> list[GameSummary]:
    figures = figures_from(attempts, level_counts_in(extract.study, attempts), extract.rule)
    return [
        GameSummary(identifier, seed, extract.installed.get(identifier), levels)
        for (identifier, seed), levels in by_game(figures.baselines).items()
    ]
