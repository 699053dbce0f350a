"""A whole study, as its file holds it."""

from collections import Counter
from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from studyplatform.studies.spec.cohort import CohortSpec
from studyplatform.studies.spec.protocol import ProtocolSpec
from studyplatform.studies.spec.values import Line


class StudySpec(ProtocolSpec):
    slug: Annotated[str, StringConstraints(pattern=r"^[-a-zA-Z0-9_]{1,60}$")]
    title: Annotated[Line, Field(max_length=200)] = ""
    cohorts: tuple[CohortSpec, ...] = Field(default=(), max_length=200)

    @field_validator("cohorts")
    @classmethod
    def _names_are_distinct(cls, cohorts: tuple[CohortSpec, ...]) -> tuple[CohortSpec, ...]:
        for name, count in Counter(cohort.name for cohort in cohorts).items():
            if count > 1:
                raise ValueError(f"Two cohorts have the name {name!r}.")
        return cohorts

    @property
    def protocol(self) -> ProtocolSpec:
        own = StudySpec.model_fields.keys() - ProtocolSpec.model_fields.keys()
        return ProtocolSpec(**{name: part for name, part in self if name not in own})
