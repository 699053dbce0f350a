"""Verifies a study in this installation, its real and its simulated runs alike."""

from studyplatform.datasets.verification.counts import figure_difference
from studyplatform.datasets.verification.releases import check_release
from studyplatform.datasets.verification.report import Report, Track, counted, untracked
from studyplatform.datasets.verification.runs import check_runs
from studyplatform.datasets.verification.stored_runs import logged_runs
from studyplatform.results.attempts import Attempt, attempts_in, level_counts_in
from studyplatform.results.queries import inputs_of, stored_table
from studyplatform.results.releases.changes import level_changes
from studyplatform.results.releases.contents import FrozenLevel
from studyplatform.results.releases.freezing import frozen_levels
from studyplatform.scoring.baselines import Rule
from studyplatform.studies.models import Study


def verify_study(study: Study, *, workers: int = 1, track: Track = untracked) -> Report:
    report = Report()
    check_runs(logged_runs(study, report, track), report, workers)
    if erased := study.erasures.count():
        report.notes.append(
            f"Erased, with all their runs: {counted(erased, 'participant')}. "
            "Nothing of them is left to replay."
        )
    for simulated in (False, True):
        attempts = {attempt.run: attempt for attempt in _check_table(study, simulated, report)}
        for release in study.releases.filter(simulated=simulated).defer("document").order_by("pk"):
            check_release(release, attempts, report)
    return report


def _check_table(study: Study, simulated: bool, report: Report) -> list[Attempt]:
    """Compares the baselines that the Results tab shows. Returns the attempts behind them."""
    name = "simulated baselines" if simulated else "baselines"
    table = stored_table(study, simulated=simulated)
    stored = list(map(FrozenLevel.of, table.baselines.all())) if table else []
    attempts = attempts_in(study, simulated=simulated)
    recomputed = frozen_levels(attempts, level_counts_in(study, attempts), Rule.UPPER_MEDIAN)
    report.checked["baselines recomputed"] += len(recomputed) if attempts else 0
    if table is None or table.inputs != inputs_of(study, simulated=simulated):
        if attempts:
            report.notes.append(f"The stored {name} were not compared, as they are not up to date.")
        return attempts
    for change in level_changes(stored, recomputed):
        before, after, where = change.before, change.after, f"the stored {name}, {change.key}"
        if before and after:
            report.add(
                figure_difference(where, before.figures, after.figures)
                or figure_difference(where, before.counts.model_dump(), after.counts.model_dump())
            )
        # A game added since the table was stored brings levels that nobody has reached.
        elif (level := before or after) and level.number("n_reached"):
            report.differs(where, "no counted run reached it" if before else "it is missing")
    return attempts
