from studyplatform.studies.models.answers import Answer
from studyplatform.studies.models.cohorts import Cohort, Seat
from studyplatform.studies.models.design import ConsentVersion, Protocol, ProtocolGame, Study
from studyplatform.studies.models.identifiers import Erasure, Identifier, Invitation, Submission
from studyplatform.studies.models.people import Browser, Consent, IdentityKey, Participant, Person
from studyplatform.studies.models.team import Membership, Role, TeamInvitation

__all__ = [
    "Answer",
    "Browser",
    "Cohort",
    "Consent",
    "ConsentVersion",
    "Erasure",
    "Identifier",
    "IdentityKey",
    "Invitation",
    "Membership",
    "Participant",
    "Person",
    "Protocol",
    "ProtocolGame",
    "Role",
    "Seat",
    "Study",
    "Submission",
    "TeamInvitation",
]
