"""Replays runs, wherever they were read from, and reports each one's first difference."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from studyplatform.catalog.models import GameVersion
from studyplatform.datasets.verification.replays import Claim, Job, replay_all
from studyplatform.datasets.verification.report import Difference, Report, shown
from studyplatform.engine.contract import UNKNOWN_ACTION, Rules


@dataclass(frozen=True, kw_only=True)
class LoggedRun:
    run: str
    game: str
    content_hash: str  # empty if it is not known
    seed: int
    log: Sequence[Claim]  # from the opening, for as far as it could be read
    refuses_unavailable: bool
    difference: Difference | None  # what shows without the game
    rules: Rules = field(default_factory=Rules)


def check_runs(runs: Iterable[LoggedRun], report: Report, workers: int) -> None:
    """A replay's difference takes the place of any other, which it comes before or explains."""
    found: dict[str, Difference | None] = {}
    earlier = len(report.differences)
    try:
        for job, difference in replay_all(_jobs(runs, report, found), workers):
            report.checked.update({"runs replayed": 1, "actions replayed": len(job.log) - 1})
            found[job.run] = difference or found[job.run]
    finally:
        report.differences[earlier:earlier] = filter(None, found.values())


def _jobs(
    runs: Iterable[LoggedRun], report: Report, found: dict[str, Difference | None]
) -> Iterator[Job]:
    @cache
    def installed(identifier: str) -> GameVersion | None:
        return GameVersion.objects.filter(identifier=identifier).first()

    for run in runs:
        found[run.run] = run.difference
        version = installed(run.game) if run.game.isprintable() else None
        if version is None:
            report.not_replayed[f"the game {shown(run.game)} is not installed"].append(run.run)
        elif run.content_hash not in ("", version.content_hash):
            what = f"it was played on other code than the installed {version}"
            found[run.run] = Difference(f"run {run.run}", what)
        elif any(claim.action.id == UNKNOWN_ACTION for claim in run.log):
            report.not_replayed["its recording does not say which actions were taken"].append(
                run.run
            )
        elif run.log:
            blueprint = version.blueprint.under(run.rules)
            yield Job(run.run, blueprint, run.seed, run.log, run.refuses_unavailable)
