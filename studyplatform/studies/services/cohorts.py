"""Adds cohorts, and changes their settings."""

from django.core.exceptions import ValidationError
from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.studies.models import Cohort, Seat, Study
from studyplatform.studies.spec.cohort import CohortKind, CohortSpec, Exits


@transaction.atomic
def add_cohort(
    study: Study, spec: CohortSpec, *, simulated: bool = False, actor: Staff | None
) -> Cohort:
    cohort = Cohort(study=study, kind=spec.kind, simulated=simulated)
    _apply(cohort, spec)
    audit(actor, "add_cohort", f"study:{study}", name=spec.name)
    return cohort


@transaction.atomic
def change_cohort(cohort: Cohort, spec: CohortSpec, *, actor: Staff | None) -> None:
    if spec.kind != cohort.kind:
        raise ValidationError({"kind": "A cohort's kind cannot change. Add another cohort."})
    _apply(cohort, spec)
    audit(actor, "change_cohort", f"study:{cohort.study}", name=spec.name)


def spec_of(cohort: Cohort) -> CohortSpec:
    return CohortSpec(
        name=cohort.name,
        kind=CohortKind(cohort.kind),
        quota=cohort.quota,
        opens_at=cohort.opens_at,
        closes_at=cohort.closes_at,
        idle_minutes=cohort.idle_minutes,
        id_parameter=cohort.id_parameter if cohort.kind == CohortKind.RECRUITER else "",
        exits=Exits(**cohort.exits),
        seats=cohort.seats.count() or None,
    )


def _apply(cohort: Cohort, spec: CohortSpec) -> None:
    parameter = "PROLIFIC_PID" if spec.kind == CohortKind.PROLIFIC else spec.id_parameter
    if parameter and not (parameter.isascii() and parameter.isidentifier()):
        problem = "An id parameter is a name of letters, digits and underscores, such as pid."
        raise ValidationError({"id_parameter": problem})
    if cohort.study.cohorts.filter(name=spec.name).exclude(pk=cohort.pk).exists():
        raise ValidationError({"name": f"This study already has a cohort named {spec.name!r}."})
    cohort.name, cohort.quota, cohort.idle_minutes = spec.name, spec.quota, spec.idle_minutes
    cohort.opens_at, cohort.closes_at = spec.opens_at, spec.closes_at
    cohort.id_parameter, cohort.id_namespace = parameter, parameter.lower()
    cohort.exits = spec.exits.model_dump(exclude_defaults=True)
    cohort.full_clean()
    cohort.save()
    for number in range(cohort.seats.count() + 1, (spec.seats or 0) + 1):
        Seat.objects.create(room=cohort, number=number)
