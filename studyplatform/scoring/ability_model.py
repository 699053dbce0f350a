"""The likelihood of the model of people and items, and its maximum.

A person's ability in one group (a game, or a set of tasks) is standard normal, and correlates with
their ability in any other. It sets the chance of solving each item, and the actions of those who
solve it. So an unfinished attempt counts here once, as a failure. Abilities are summed out on a
grid. docs/concepts/difficulty.md has the equations.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev

from studyplatform.scoring.abilities import Played, Response
from studyplatform.scoring.estimates import FIRST_LEVEL, GROWTH, SPREAD, Floats, Ints

GRID = np.linspace(-4.5, 4.5, 61)

# An item's parameters, of which a task has the first two. Their normal priors have a mean, and
# standard deviations for what all items share, for what a group shares, and for the item alone.
INTERCEPT, LOG_SLOPE, LOG_ACTIONS, SAVING, LOG_SPREAD = range(5)
PRIORS = np.array(
    [
        [1.0, 1.5, 0.5, 1.5],
        [0.0, 0.7, 0.0, 0.5],
        [FIRST_LEVEL, 1.5, 0.5, 1.0],
        [0.2, 0.2, 0.0, 0.15],
        [np.log(SPREAD), 0.5, 0.0, 0.35],
    ]
)
_USUAL_CORRELATION = 0.6  # the mean of its Beta(3, 2) prior
_PRIOR_ITEMS = 4  # what the prior's variance of intercepts is worth against the study's own
_PEOPLE_PER_BATCH = 1000
_MOST_STEPS = 100


def chance_of(log_odds: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


class Group(NamedTuple):
    name: str
    items: Sequence[int | str]
    first: int  # among all items
    columns: Ints  # of the vector of parameters, by item

    @property
    def is_game(self) -> bool:
        return isinstance(self.items[0], int)


class Block(NamedTuple):
    """Some people's results in one group. The tables are by person and item."""

    group: Group
    people: Ints  # within the batch
    entries: Ints  # places in the sample's arrays, or -1 if not attempted
    solved: Floats
    failed: Floats
    timed: Floats  # solved in a known number of actions
    logs: Floats  # of those actions, or 0

    def log_likelihood(self, parameters: Floats, items: slice = slice(None)) -> Floats:
        """By person and point of the grid."""
        own = parameters[self.group.columns[items]].T
        odds = log_odds(own)
        total = self.solved[:, items] @ -np.logaddexp(0, -odds)
        total -= self.failed[:, items] @ np.logaddexp(0, odds)
        if self.group.is_game:
            timed, saving = self.timed[:, items], own[SAVING]
            precision = np.exp(-2 * own[LOG_SPREAD])
            excess = timed * (self.logs[:, items] - own[LOG_ACTIONS])
            constant = excess**2 @ precision / 2 + timed @ own[LOG_SPREAD]
            linear, square = excess @ (saving * precision), timed @ (saving**2 * precision) / 2
            total -= np.c_[constant, linear, square] @ np.vander(GRID, 3, increasing=True).T
        return np.asarray(total)

    def scores(self, parameters: Floats, weights: Floats) -> Floats:
        """The log likelihood's gradient summed over the grid, by person, item and parameter."""
        own = parameters[self.group.columns].T
        chance, tried = chance_of(log_odds(own)), self.solved + self.failed
        total, mean, square = (weights @ GRID[:, np.newaxis] ** power for power in range(3))
        parts = [
            self.solved * total - tried * (weights @ chance.T),
            (self.solved * mean - tried * (weights @ (chance * GRID).T)) * np.exp(own[LOG_SLOPE]),
        ]
        if self.group.is_game:
            excess, saving = self.logs - own[LOG_ACTIONS], own[SAVING]
            precision = self.timed * np.exp(-2 * own[LOG_SPREAD])
            error, moment = excess * total + saving * mean, excess * mean + saving * square
            squares = precision * (excess * error + saving * moment)
            parts += [precision * error, -precision * moment, squares - self.timed * total]
        return np.stack(parts, axis=2)

    def information(self, parameters: Floats, weights: Floats) -> Floats:
        """What the results would tell if abilities were known: a small matrix for each item."""
        own = parameters[self.group.columns].T
        chance = chance_of(log_odds(own))
        # By item, point of the grid and parameter: the gradient of the log odds, then of the mean.
        slopes = np.zeros((*chance.shape, len(own)))
        slopes[..., INTERCEPT], slopes[..., LOG_SLOPE] = 1, np.outer(np.exp(own[LOG_SLOPE]), GRID)
        mass = (self.solved + self.failed).T @ weights * chance * (1 - chance)
        total = np.einsum("iq,iqa,iqb->iab", mass, slopes, slopes)
        if self.group.is_game:
            slopes[:] = 0
            slopes[..., LOG_ACTIONS], slopes[..., SAVING] = 1, -GRID
            mass = (self.timed * np.exp(-2 * own[LOG_SPREAD])).T @ weights
            total += np.einsum("iq,iqa,iqb->iab", mass, slopes, slopes)
            total[:, LOG_SPREAD, LOG_SPREAD] = 2 * self.timed.sum(axis=0)
        return np.asarray(total)


def log_odds(own: Floats) -> Floats:
    """Of solving, by item and point of the grid."""
    return np.asarray(own[INTERCEPT, :, np.newaxis] + np.outer(np.exp(own[LOG_SLOPE]), GRID))


class Sample:
    """The runs as arrays with an entry for each attempt, in an order that is not the input's."""

    def __init__(self, runs: Iterable[Played]) -> None:
        ordered = sorted((run for run in runs if run.responses), key=_order)
        self.names: list[str | None] = []
        attempts: list[tuple[int, tuple[str, bool], Response, int]] = []
        seen: set[tuple[str, int | str]] = set()
        self.repeats = 0
        for run in ordered:
            if run.person is None or not self.names or run.person != self.names[-1]:
                self.names.append(run.person)
                seen.clear()
            if (run.group, run.responses[0].item) in seen:
                self.repeats += 1
                continue
            seen.update((run.group, each.item) for each in run.responses)
            person, group = len(self.names) - 1, (run.group, isinstance(run.responses[0].item, str))
            attempts += [(person, group, each, run.position or 0) for each in run.responses]

        self.groups: list[Group] = []
        items: dict[tuple[str, bool], set[int | str]] = {}
        for _, group, response, _ in attempts:
            items.setdefault(group, set()).add(response.item)
        places: dict[tuple[str, int | str], int] = {}
        self.size = 0  # of the vector of parameters
        for (name, is_set), theirs in sorted(items.items()):
            columns = np.arange(len(theirs) * (2 if is_set else 5)).reshape(len(theirs), -1)
            self.groups.append(Group(name, sorted(theirs), len(places), self.size + columns))
            places |= {(name, item): n for n, item in enumerate(sorted(theirs), len(places))}
            self.size += columns.size

        self.item_count = len(places)
        self.person = np.array([each[0] for each in attempts], int)
        self.item = np.array([places[each[1][0], each[2].item] for each in attempts], int)
        self.solved = np.array([each[2].solved for each in attempts], bool)
        self.actions = np.array([each[2].actions for each in attempts], float)
        self.position = np.array([each[3] for each in attempts], int)  # 0 if unknown
        self.group = np.searchsorted([each.first for each in self.groups], self.item, "right") - 1
        self.timed, self.logs = self.solved & (self.actions > 0), np.log(self.actions.clip(1))
        # A person's attempts in one group.
        self.visit = np.unique(self.person * len(self.groups) + self.group, return_inverse=True)[1]

    @property
    def links_groups(self) -> bool:
        """Whether anyone played in more than one."""
        return bool(self.visit.max() >= len(self.names))

    @cached_property
    def batches(self) -> list[list[Block]]:
        """People are taken some at a time, which bounds the memory."""
        batches = []
        for people in batched(range(len(self.names)), _PEOPLE_PER_BATCH):
            entries = np.arange(*np.searchsorted(self.person, [people[0], people[-1] + 1]))
            groups = self.group[entries]
            batches.append([self._block(entries[groups == n]) for n in np.unique(groups)])
        return batches

    def _block(self, entries: Ints) -> Block:
        group = self.groups[self.group[entries[0]]]
        people, rows = np.unique(self.person[entries] % _PEOPLE_PER_BATCH, return_inverse=True)
        table = np.full((len(people), len(group.items)), -1)
        table[rows, self.item[entries] - group.first] = entries
        columns = self.solved, ~self.solved, self.timed, self.timed * self.logs
        return Block(group, people, table, *(np.where(table < 0, 0.0, x[table]) for x in columns))


def _order(run: Played) -> tuple[object, ...]:
    of_tasks = isinstance(run.responses[0].item, str)
    who = run.person is None, run.person or ""
    return *who, run.position or 0, run.group, of_tasks, tuple(run.responses)


def normal_rows(means: Floats, variance: float, grid: Floats = GRID) -> Floats:
    """A normal distribution on the grid for each mean. With no variance, the nearest point."""
    squares = (grid - means[:, np.newaxis]) ** 2
    heights = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * variance + 1e-12))
    return np.asarray(heights / heights.sum(axis=1, keepdims=True))


class Posterior:
    """What a batch's results say of its people. `overall` ability is in its own deviations."""

    def __init__(self, blocks: Sequence[Block], parameters: Floats, correlation: float) -> None:
        self.blocks = blocks
        self.kernel = normal_rows(correlation**0.5 * GRID, 1 - correlation)  # overall to in-group
        people = max(block.people[-1] for block in blocks) + 1
        logs = np.log(normal_rows(np.zeros(people), 1))
        self.log_likelihood = 0.0
        self._likelihoods, self._evidence = [], []
        for block in blocks:
            self._likelihoods.append(self._scaled(block.log_likelihood(parameters)))
            self._evidence.append(self._likelihoods[-1] @ self.kernel.T + 1e-200)
            logs[block.people] += np.log(self._evidence[-1])
        heights = self._scaled(logs)
        self.log_likelihood += np.log(heights.sum(axis=1)).sum()
        self.overall = heights / heights.sum(axis=1, keepdims=True)
        self.mean, self.deviation = moments(self.overall)

    def _scaled(self, logs: Floats) -> Floats:
        peaks = logs.max(axis=1, keepdims=True)
        self.log_likelihood += peaks.sum()
        return np.asarray(np.exp(logs - peaks))

    def in_groups(self) -> Iterator[tuple[Block, Floats, Floats, Floats]]:
        """Ability in each group, before and after its results, and its correlation with overall."""
        for block, own, evidence in zip(
            self.blocks, self._likelihoods, self._evidence, strict=True
        ):
            elsewhere = self.overall[block.people] / evidence
            before = elsewhere @ self.kernel
            after = before * own + 1e-200
            mean, deviation = moments(after)
            product = ((elsewhere * GRID) @ self.kernel * own) @ GRID
            covariance = product - mean * self.mean[block.people]
            link = covariance / (deviation * self.deviation[block.people])
            yield block, before, after, link.clip(0, 1)


def moments(weights: Floats) -> tuple[Floats, Floats]:
    """Each row's mean and standard deviation."""
    total, first, second = (weights @ np.vander(GRID, 3, increasing=True)).T
    mean = first / total
    return mean, np.sqrt(np.maximum(second / total - mean**2, 1e-6))


class Model:
    """The most probable parameters, and their covariance by Laplace's approximation."""

    def __init__(self, sample: Sample, heartbeat: Callable[[], object]) -> None:
        self.sample, self._heartbeat = sample, heartbeat
        self._set_priors()
        self.correlation = _USUAL_CORRELATION if sample.links_groups else 1.0
        self._climb()
        for _ in range(2):
            # Ability in a group has variance 1 whatever this is, so the items hardly depend on it.
            if sample.links_groups:
                self.correlation = self._likely_correlation()
            self._learn_how_items_differ()
            self._climb()

    def posteriors(self) -> Iterator[Posterior]:
        return self._posteriors_at(self.parameters, self.correlation)

    def _posteriors_at(self, parameters: Floats, correlation: float) -> Iterator[Posterior]:
        for blocks in self.sample.batches:
            self._heartbeat()
            yield Posterior(blocks, parameters, correlation)

    def _set_priors(self) -> None:
        sample = self.sample
        self.kinds, self._of_game, groups = np.zeros((3, sample.size), int)
        self._centre, self.parameters, self._lost = np.zeros((3, sample.size))
        tried, solved, timed, logs = (
            np.bincount(sample.item, each)
            for each in (None, sample.solved, sample.timed, sample.timed * sample.logs)
        )
        for number, group in enumerate(sample.groups):
            columns, own = group.columns.T, slice(group.first, group.first + len(group.items))
            self.kinds[group.columns] = range(len(columns))
            self._of_game[columns], groups[columns] = group.is_game, number
            self._centre[columns] = self.parameters[columns] = PRIORS[self.kinds[columns], 0]
            self.parameters[columns[INTERCEPT]] = np.log((solved + 1) / (tried - solved + 1))[own]
            if group.is_game:
                self._centre[columns[LOG_ACTIONS]] += GROWTH * np.log(np.array(group.items))
                self.parameters[columns[LOG_ACTIONS]] = ((logs + FIRST_LEVEL) / (timed + 1))[own]
                # The degrees of freedom that a level's line takes from its spread, as in REML.
                ratios = np.outer(timed[own], (PRIORS[[LOG_ACTIONS, SAVING], 3] / SPREAD) ** 2)
                self._lost[columns[LOG_SPREAD]] = (ratios / (1 + ratios)).sum(axis=1)
        _, of_all, of_group, self._alone = PRIORS[self.kinds].T ** 2
        alike = np.equal.outer(self.kinds, self.kinds) & np.equal.outer(*[self._of_game] * 2)
        self._shared = alike * (of_all + of_group * np.equal.outer(groups, groups))
        self._precision = np.linalg.inv(self._shared + np.diag(self._alone))

    def _learn_how_items_differ(self) -> None:
        """The prior variance of levels' intercepts, and of tasks', by MacKay's update."""
        away = self._alone * (self._precision @ (self.parameters - self._centre))
        doubt = (self._precision @ self.covariance * self._precision).sum(axis=1)
        freedom = self._alone * (self._precision.diagonal() - doubt)
        for of_game in (False, True):
            own = (self.kinds == INTERCEPT) & (self._of_game == of_game)
            squares = away[own] @ away[own] + _PRIOR_ITEMS * PRIORS[INTERCEPT, 3] ** 2
            self._alone[own] = squares / (freedom[own].sum() + _PRIOR_ITEMS)
        self._precision = np.linalg.inv(self._shared + np.diag(self._alone))

    def _height(self, parameters: Floats, correlation: float) -> float:
        away = parameters - self._centre
        parts = (each.log_likelihood for each in self._posteriors_at(parameters, correlation))
        return float(sum(parts) + self._lost @ parameters - away @ self._precision @ away / 2)

    def _likely_correlation(self) -> float:
        """Its posterior mean. The curve is smooth, so a few points give all of it."""
        heights = np.vectorize(lambda x: self._height(self.parameters, x), otypes=[float])
        points = np.linspace(0.02, 0.98, 481)
        logs = Chebyshev.interpolate(heights, 7, [0.02, 0.98])(points)
        # The items are fitted too, and take up some of the differences between games. As in REML,
        # their information is charged for that, along its slope here.
        lower = 0.8 * self.correlation
        _, complete, missing = self._derivatives(lower)
        change = (self.covariance * (self._information - complete + missing)).sum()
        logs -= change / 2 * points / (self.correlation - lower)
        weights = np.exp(logs - logs.max()) * points**2 * (1 - points)
        return float(weights @ points / weights.sum())

    def _climb(self) -> None:
        """Newton's method. Far from the top, where that may point downhill, it leans to EM."""
        for _ in range(_MOST_STEPS):
            height = self._height(self.parameters, self.correlation)
            gradient, complete, missing = self._derivatives(self.correlation)
            for share in (1, 0.98, 0.9, 0.5, 0):
                with suppress(np.linalg.LinAlgError):
                    np.linalg.cholesky(information := complete - share * missing)
                    break
            step = np.linalg.solve(information, gradient)
            if gradient @ step < 1e-3:
                break
            step /= max(1, np.abs(step).max())
            for _ in range(20):
                if self._height(self.parameters + step, self.correlation) > height:
                    break
                step /= 2
            self.parameters = self.parameters + step
        self._information, self.covariance = complete - missing, np.linalg.inv(information)

    def _derivatives(self, correlation: float) -> tuple[Floats, Floats, Floats]:
        """The gradient, the information if abilities were known, and the part that is missing.

        That part is the variance of each person's gradient (Louis, 1982). The gradient is nearly
        quadratic in ability, so two orthogonal polynomials carry all of that variance.
        """
        gradient = self._lost - self._precision @ (self.parameters - self._centre)
        complete, missing = self._precision.copy(), np.zeros_like(self._precision)
        for posterior in self._posteriors_at(self.parameters, correlation):
            shared: tuple[list[Floats], list[Floats]] = [], []
            for block, _, weights, link in posterior.in_groups():
                columns = block.group.columns
                gradient[columns] += block.scores(self.parameters, weights).sum(axis=0)
                known = block.information(self.parameters, weights)
                complete[columns[:, :, np.newaxis], columns[:, np.newaxis]] += known
                own = slice(columns.min(), columns.max() + 1)
                for degree, polynomial in enumerate(_polynomials(weights), start=1):
                    part = block.scores(self.parameters, weights * polynomial)
                    part, tie = part.reshape(len(link), -1), link[:, np.newaxis] ** degree
                    missing[own, own] += (part * (1 - tie**2)).T @ part
                    shared[degree - 1].append(part * tie)
            for parts in shared:
                used, by_person = _side_by_side(posterior, parts)
                missing[np.ix_(used, used)] += by_person.T @ by_person
        return gradient, complete, missing

    def abilities(self) -> tuple[Floats, Floats, Floats]:
        """By person: the mean, its variance, and what the doubt about the items adds to that."""
        rows = []
        for posterior in self.posteriors():
            parts = [
                block.scores(self.parameters, weights * _polynomials(weights)[0] * link[:, None])
                for block, _, weights, link in posterior.in_groups()
            ]
            used, pull = _side_by_side(posterior, parts)
            doubt = (pull @ self.covariance[np.ix_(used, used)] * pull).sum(axis=1)
            variance = self.correlation * posterior.deviation**2
            rows.append([self.correlation**0.5 * posterior.mean, variance, variance * doubt])
        mean, variance, added = np.hstack(rows)
        return mean, variance, added


def _polynomials(weights: Floats) -> tuple[Floats, Floats]:
    """Of degrees 1 and 2, orthonormal under each row's weights."""
    mean, deviation = moments(weights)
    first = (GRID - mean[:, np.newaxis]) / deviation[:, np.newaxis]
    square = first * first
    second = square - 1 - first * (weights * square * first).sum(axis=1, keepdims=True)
    return first, second / np.sqrt((weights * second**2).sum(axis=1, keepdims=True) + 1e-12)


def _side_by_side(posterior: Posterior, parts: Sequence[Floats]) -> tuple[Ints, Floats]:
    """The columns that a batch uses, and a table by person of its blocks' values in them."""
    used = np.concatenate([block.group.columns.ravel() for block in posterior.blocks])
    table = np.zeros((len(posterior.mean), len(used)))
    for block, part in zip(posterior.blocks, parts, strict=True):
        start, width = np.searchsorted(used, block.group.columns.min()), block.group.columns.size
        table[block.people, start : start + width] = part.reshape(-1, width)
    return used, table
