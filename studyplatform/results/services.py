"""Stores baselines, and keeps them up to date."""

from django.db import transaction

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.jobs.queue import Job, for_each, send
from studyplatform.results.figures import compute_figures
from studyplatform.results.models import Baseline, BaselineTable
from studyplatform.results.queries import Population, inputs_of, stale_populations
from studyplatform.studies.models import Study

_OUTDATED = "outdated"


def store_stale_baselines(study_id: int | None = None) -> None:
    """Of one study, or of all."""

    def store(population: Population) -> None:
        if study := Study.objects.filter(pk=population[0]).first():
            store_baselines(study, simulated=population[1])

    for_each(stale_populations(study_id), store)


def refresh_if_stale(study: Study, table: BaselineTable | None, *, simulated: bool) -> bool:
    """Whether the table is stale. Whatever made it so, its reader need not wait for the sweep."""
    is_stale = inputs_of(study, simulated=simulated) != (table.inputs if table else "")
    if is_stale:
        send(Job.REFRESH_STALE_BASELINES, study.pk)
    return is_stale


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
    send(Job.REFRESH_STALE_BASELINES, study.pk)
    audit(actor, "recompute_baselines", f"study:{study}")
