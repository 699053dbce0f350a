"""Stores baselines."""

from django.db import transaction

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.results.figures import compute_figures
from studyplatform.results.models import Baseline, BaselineTable
from studyplatform.results.queries import inputs_of
from studyplatform.studies.models import Study

_OUTDATED = "outdated"


def store_baselines(study: Study, *, simulated: bool = False) -> None:
    """Replace the stored table. Doing so twice, or twice at once, leaves one table."""
    # Read first: a run that ends during the computation leaves the table stale, never wrong.
    inputs = inputs_of(study, simulated=simulated)
    figures = compute_figures(study, simulated=simulated)
    with transaction.atomic():
        table, _ = BaselineTable.objects.update_or_create(
            study=study,
            simulated=simulated,
            defaults={"inputs": inputs, "exclusions": figures.exclusions},
        )
        table.baselines.all().delete()
        for baseline in figures.baselines:
            baseline.table = table
        Baseline.objects.bulk_create(figures.baselines)


@transaction.atomic
def mark_baselines_outdated(study: Study, *, actor: Staff | None) -> None:
    """Ask for a recomputation in the database, where a broker outage cannot lose the request."""
    study.baseline_tables.update(inputs=_OUTDATED)
    audit(actor, "recompute_baselines", f"study:{study}")
