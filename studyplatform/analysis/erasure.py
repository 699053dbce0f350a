"""Takes runs out of what analysis has stored about them."""

from studyplatform.studies.models import Study


def discard_baselines(study: Study, *, simulated: bool) -> None:
    """A stored table names its runs. The scheduled job finds it missing, and makes another."""
    study.baseline_tables.filter(simulated=simulated).delete()
