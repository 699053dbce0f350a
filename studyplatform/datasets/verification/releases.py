"""Checks a release against its checksum, its own counts and its runs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pydantic import ValidationError

from studyplatform.datasets.verification.counts import figure_difference, level_difference
from studyplatform.datasets.verification.report import Difference, VerifyReport
from studyplatform.results.figures import without_hand_exclusions
from studyplatform.results.formats import counted
from studyplatform.results.models import Release
from studyplatform.results.releases.contents import (
    FrozenLevel,
    ReleaseContents,
    checksum_of,
    frozen_games,
    frozen_levels,
    seals_of,
)
from studyplatform.results.releases.queries import contents_of, level_changes, released_attempts
from studyplatform.scoring.baselines import Rule
from studyplatform.scoring.figures import Attempt, figures_from


def check_release(release: Release, current: Mapping[str, Attempt], report: VerifyReport) -> None:
    """`current` holds the study's runs as they are now."""
    where = f"{'simulated ' if release.simulated else ''}release “{release}”"
    attempts = released_attempts(release)
    release.refresh_from_db(fields=["erased_runs"])
    report.checked["releases checked"] += 1
    if release.erased_runs:
        report.notes.append(
            f"Erased since the {where}: {counted(release.erased_runs, 'run')}. "
            "Its figures were recomputed from its unlinked counts."
        )
    try:
        contents = contents_of(release)
    except ValidationError:
        report.differs(where, "its document is damaged, and cannot be read")
        return
    sides = [(where, contents.levels, attempts)]
    if unjudged := contents.levels_without_hand_exclusions:
        label = f"{where} without its exclusions by hand"
        sides.append((label, unjudged, without_hand_exclusions(attempts)))
    report.add(next(_run_differences(where, release, contents, attempts, current), None))
    for label, levels, runs in sides:
        report.add(next(_level_differences(label, release, contents.rule, levels, runs), None))
    unlinked = figures_from(contents.unlinked_attempts(), contents.level_counts).baselines
    games = {(each.game, each.seed): each.figures for each in frozen_games(unlinked)}
    for game in contents.games:
        recomputed = games.get((game.game, game.seed), {"n_played": 0})
        report.add(figure_difference(f"{where}, {game.game}", game.figures, recomputed))
    for change in level_changes(contents.levels, map(FrozenLevel.of, unlinked)):
        if _tally(change.before) != _tally(change.after):
            report.differs(f"{where}, {change.key}", "its players' counts are not the level's")
    copied = {"rule", "participants", "target", "runs_counted", "simulated"}
    listed = {name: getattr(release, name) for name in sorted(copied)}
    report.add(figure_difference(where, listed, contents.model_dump(include=copied)))
    if (checksum := checksum_of(release.document)) != release.checksum:
        report.differs(where, f"its checksum is {release.checksum}, but recomputes to {checksum}")


def _run_differences(
    where: str,
    release: Release,
    contents: ReleaseContents,
    attempts: Sequence[Attempt],
    current: Mapping[str, Attempt],
) -> Iterator[Difference]:
    sealed = set(contents.seals)
    for attempt, seal in zip(attempts, seals_of(release.study, attempts), strict=True):
        now = current.get(attempt.run)
        levels = now.levels if now and attempt.levels else attempt.levels
        if difference := level_difference(attempt.run, attempt.levels, levels, f"the {where}"):
            yield difference
        if seal not in sealed:
            yield Difference(f"{where}, run {attempt.run}", "it is not as it was frozen")
    if (held := len(attempts) + release.erased_runs) != len(contents.seals):
        frozen = counted(len(contents.seals), "run")
        yield Difference(where, f"it froze {frozen}, but accounts for {held:,}, with those erased")


def _level_differences(
    where: str,
    release: Release,
    rule: str,
    levels: Sequence[FrozenLevel],
    attempts: Sequence[Attempt],
) -> Iterator[Difference]:
    if rule not in Rule:
        yield Difference(where, f"its rule, {rule!r}, is not known")
        return
    for change in level_changes(levels, frozen_levels(attempts, {}, Rule(rule))):
        place = f"{where}, {change.key}"
        frozen, linked = _tally(change.before), _tally(change.after)
        if linked - frozen or (frozen - linked).total() > release.erased_runs:
            yield Difference(place, "its level counts are not those of its runs")
        if level := change.before:
            recomputed = FrozenLevel.of(level.recomputed(Rule(rule)))
            if difference := figure_difference(place, level.figures, recomputed.figures):
                yield difference


def _tally(level: FrozenLevel | None) -> Counter[tuple[int, bool]]:
    if level is None:
        return Counter()
    finished = Counter((actions, True) for actions in level.counts.finished)
    return finished + Counter((actions, False) for actions in level.counts.unfinished)
