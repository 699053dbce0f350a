from studyplatform.studies.models.design import (
    Cohort,
    ConsentVersion,
    Protocol,
    ProtocolGame,
    Study,
)
from studyplatform.studies.models.people import Browser, Consent, IdentityKey, Participant, Person

__all__ = [
    "Browser",
    "Cohort",
    "Consent",
    "ConsentVersion",
    "IdentityKey",
    "Participant",
    "Person",
    "Protocol",
    "ProtocolGame",
    "Study",
]
