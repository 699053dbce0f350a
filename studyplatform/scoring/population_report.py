"""A card's population score as plain figures: for files, the API and stored results."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, Field, FiniteFloat

from studyplatform.scoring.baselines import Interval
from studyplatform.scoring.cards import ScoredCard
from studyplatform.scoring.population import PopulationScore


class StatedScore(NamedTuple):
    """A `PopulationScore` without its draws."""

    score: float
    interval: Interval

    @classmethod
    def of(cls, score: float | None, low: float | None, high: float | None) -> Self | None:
        if score is None or low is None or high is None:
            return None
        return cls(score, Interval(low, high))


class PopulationFigures(BaseModel):
    population_score: FiniteFloat | None = None
    population_low: FiniteFloat | None = Field(default=None, description="Of its 95% interval.")
    population_high: FiniteFloat | None = None

    @staticmethod
    def of(found: PopulationScore | None) -> "PopulationFigures":
        if found is None:
            return PopulationFigures()
        low, high = found.interval
        return PopulationFigures(
            population_score=found.score, population_low=low, population_high=high
        )

    @property
    def stated(self) -> StatedScore | None:
        return StatedScore.of(self.population_score, self.population_low, self.population_high)


class PopulationReport(PopulationFigures):
    population_note: str = Field(default="", description="If there is no population score, why.")
    unestimated_games: list[str] = Field(default=[], description="Those that count as 0 in it.")
    by_game: dict[str, PopulationFigures] = {}

    @classmethod
    def of_card(cls, card: ScoredCard[Any], is_listed: Callable[[Any], bool] = bool) -> Self:
        listed = filter(is_listed, card.counted)
        return cls(
            **dict(PopulationFigures.of(card.population)),
            population_note=card.why_no_population or "",
            unestimated_games=card.unestimated_games,
            by_game={game.id: PopulationFigures.of(game.population) for game in listed},
        )

    def of_game(self, game: str) -> PopulationFigures:
        return self.by_game.get(game, PopulationFigures())
