"""The demo's study of tasks. Simulated solvers give its results pages something to show."""

from django.db import transaction

from studyplatform.kinds.tasks.sets import add_bundled_tasks
from studyplatform.participation import simulation
from studyplatform.studies.models import Study
from studyplatform.studies.services.design import create_study
from studyplatform.studies.spec.protocol import ProtocolSpec, Tasks

SLUG = "demo-tasks"
COHORT = "Simulated solvers"
SOLVERS = 24


@transaction.atomic
def prepare() -> Study:
    study = Study.objects.filter(slug=SLUG).first()
    if study is None:
        tasks = Tasks(set=add_bundled_tasks().task_set.name, per_person=4, ask_rule=True)
        spec = ProtocolSpec(tasks=tasks)
        study = create_study(slug=SLUG, title="Demo study of tasks", spec=spec, actor=None)
        simulation.simulated_cohort(study, COHORT)
    simulation.end_simulated_runs(study)  # those that the last stop cut short
    return study


def solvers_due() -> int:
    """What `simulate --remove` took away stays away."""
    study = Study.objects.filter(slug=SLUG).first()
    cohort = study.cohorts.filter(simulated=True, name=COHORT).first() if study else None
    return max(0, SOLVERS - cohort.participants.count()) if cohort else 0
