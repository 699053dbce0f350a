from studyplatform.studies.models.design import (
    Cohort,
    ConsentVersion,
    Protocol,
    ProtocolGame,
    Study,
)
from studyplatform.studies.models.people import Browser, Consent, Participant, Person

__all__ = [
    "Browser",
    "Cohort",
    "Consent",
    "ConsentVersion",
    "Participant",
    "Person",
    "Protocol",
    "ProtocolGame",
    "Study",
]
