"""What is kept of closed cards, so that lists and leaderboards read no runs. It can be remade."""

from django.db import models

from studyplatform.agents.models.cards import Scorecard
from studyplatform.catalog.models import Game, GameVersion
from studyplatform.results.models import Release
from studyplatform.scoring.population_report import StatedScore


class GameSet(models.Model):
    """Games of one visibility, with their seeds and baselines. Scores compare only within one."""

    fingerprint = models.CharField(max_length=64, unique=True)
    visibility = models.CharField(max_length=20, choices=Game.Visibility)
    versions = models.ManyToManyField(GameVersion, related_name="+")
    release = models.ForeignKey(Release, models.SET_NULL, null=True, related_name="+")
    release_name = models.CharField(max_length=200, blank=True)
    game_count = models.PositiveIntegerField()
    scored_games = models.PositiveIntegerField(help_text="Those that have baselines.")
    level_count = models.PositiveIntegerField()
    unscored_games = models.JSONField(default=list, help_text="The ids of those with no baseline.")
    unestimated_games = models.JSONField(default=list, help_text="Those with no population score.")
    why_no_population = models.CharField(max_length=200, blank=True, default="")
    peoples_scores = models.JSONField(default=dict, help_text="By rule, or null if there is none.")

    def __str__(self) -> str:
        games = f"{self.game_count} game{'s' * (self.game_count != 1)}"
        against = self.release_name or "their own baselines"
        return f"Set {self.pk}: {games} ({self.get_visibility_display()}), against {against}"


class ResultFigures(models.Model):
    score = models.FloatField(default=0, help_text="The whole card's, as the toolkit gives it.")
    population_score = models.FloatField(null=True, help_text="The whole card's.")
    population_low = models.FloatField(null=True)
    population_high = models.FloatField(null=True)
    games_completed = models.PositiveIntegerField()
    levels_completed = models.PositiveIntegerField()
    actions = models.PositiveBigIntegerField()
    cost_tokens = models.FloatField(null=True, help_text="None if no usage was reported.")

    class Meta:
        abstract = True

    @property
    def population(self) -> StatedScore | None:
        return StatedScore.of(self.population_score, self.population_low, self.population_high)


class CardResult(ResultFigures):
    """A whole card, by each game's best run under the official rule."""

    card = models.OneToOneField(Scorecard, models.CASCADE, primary_key=True, related_name="result")
    unscored_games = models.JSONField(default=list, help_text="The ids of those that count as 0.")

    def __str__(self) -> str:
        return f"result of card {self.card_id}"


class SetResult(ResultFigures):
    """A card's first runs of one game set, under one rule. An aborted card has none."""

    card = models.ForeignKey(Scorecard, models.CASCADE, related_name="set_results", db_index=False)
    game_set = models.ForeignKey(GameSet, models.CASCADE, related_name="results", db_index=False)
    rule = models.CharField(max_length=20)
    card_games = models.PositiveIntegerField(default=0, help_text="How many the score is over.")
    first_run_mean = models.FloatField(null=True, help_text="None if no game has baselines.")
    first_run_population = models.FloatField(null=True)
    first_run_low = models.FloatField(null=True)
    first_run_high = models.FloatField(null=True)
    first_run_draws = models.BinaryField(default=b"", help_text="To pair it with other cards.")
    games_played = models.PositiveIntegerField()
    efficiency = models.FloatField(null=True)
    cost_is_wider = models.BooleanField(help_text="It also covers other runs on the card.")
    earlier_runs = models.PositiveIntegerField()
    downloads = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["card", "game_set", "rule"], name="scored_once")
        ]
        indexes = [models.Index(fields=["game_set", "rule"], name="results_of_a_set")]

    def __str__(self) -> str:
        return f"card {self.card_id} on set {self.game_set_id} under {self.rule}"

    @property
    def first_runs(self) -> StatedScore | None:
        return StatedScore.of(self.first_run_population, self.first_run_low, self.first_run_high)
