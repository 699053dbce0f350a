"""Simulated studies with a known truth, for checking the interval on an agent's score."""

from statistics import fmean

import numpy as np

from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.counts import LevelCount
from studyplatform.scoring.people import HumanRun, People
from studyplatform.scoring.resampling import Resampling, interval_of_mean
from studyplatform.scoring.scores import ScoreRule, game_score

LEVELS, MEDIAN, GAMES_EACH = 5, 50, 3
SKILL_SD, LEVEL_SD = 0.35, 0.5  # of the logarithm of a person's actions
AGENT = [2 * MEDIAN] * LEVELS


def coverage(games, people, studies):
    """The shares of intervals that hold the studies' mean score, and the population's score."""
    chance = np.random.RandomState(0)
    participants = people * games // min(games, GAMES_EACH)
    times_drawn = Resampling(participants).times_drawn
    scores, intervals = [], []
    for _ in range(studies):
        resampling = Resampling(participants)
        resampling.times_drawn = times_drawn
        skills, by_game, draws = chance.normal(0, SKILL_SD, participants), [], []
        for game in range(games):
            who = (game * people + np.arange(people)) % participants
            noise = chance.normal(0, LEVEL_SD, (people, LEVELS))
            actions = np.rint(MEDIAN * np.exp(skills[who, None] + noise)).astype(int)
            baselines = [Rule.UPPER_MEDIAN.apply(level) for level in actions.T.tolist()]
            by_game.append(game_score(ScoreRule.RHAE, baselines, AGENT))
            panel = People(map(_run, who.tolist(), actions.tolist()), Rule.UPPER_MEDIAN)
            draws.append(resampling.game_scores(ScoreRule.RHAE, panel, baselines, AGENT))
        scores.append(fmean(by_game))
        intervals.append(interval_of_mean(draws, scores[-1]))
    targets = fmean(scores), game_score(ScoreRule.RHAE, [MEDIAN] * LEVELS, AGENT)
    return [fmean(low <= target <= high for low, high in intervals) for target in targets]


def _run(participant, actions):
    return HumanRun(participant, [LevelCount(n, a, True) for n, a in enumerate(actions, 1)])
