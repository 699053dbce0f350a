"""What a link says about the person who opened it."""

from dataclasses import dataclass

from django.http import QueryDict

from studyplatform.studies.identity import (
    BadRecruiterId,
    Identity,
    identify,
    identity_of,
    is_filled_in,
)
from studyplatform.studies.models import Cohort, Invitation, Participant, Person, Submission
from studyplatform.studies.queries import find_participant, participants_in_browser


@dataclass(frozen=True)
class Arrival:
    cohort: Cohort
    identity: Identity
    browser: str
    external_id: str = ""
    submission_id: str = ""
    invitation: Invitation | None = None

    @classmethod
    def by_link(cls, cohort: Cohort, query: QueryDict, browser: str) -> "Arrival":
        """Raises BadRecruiterId unless the link holds the id that the cohort needs."""
        ids = _filled_in(query, cohort.id_parameter)
        if len(ids) > 1:
            raise BadRecruiterId
        external_id = min(ids, default="")
        submission_id = min(_filled_in(query, cohort.recruiter.submission_parameter), default="")
        identity = identify(cohort, browser, external_id)
        return cls(cohort, identity, browser, external_id, submission_id)

    @classmethod
    def by_invitation(cls, invitation: Invitation, browser: str) -> "Arrival":
        identity = identity_of(invitation)
        return cls(invitation.cohort, identity, browser, invitation.external_id, "", invitation)

    def participant(self) -> Participant | None:
        """Who they already are in the study. A link with no id goes by the browser alone."""
        found = find_participant(self.cohort.study, self.identity)
        if found or self.identity.basis != Person.Basis.BROWSER:
            return found
        here = participants_in_browser(self.browser).filter(simulated=self.cohort.simulated)
        return here.filter(study=self.cohort.study).order_by("pk").last()

    def has_new_submission(self, participant: Participant) -> bool:
        if not self.submission_id or not hasattr(participant, "identifier"):
            return False
        known = Submission.objects.filter(identifier=participant.identifier)
        return not known.filter(external_id=self.submission_id).exists()


def _filled_in(query: QueryDict, parameter: str) -> set[str]:
    """A recruiter may add its parameter to a link that has it already, empty or unfilled."""
    values = (value.strip() for value in query.getlist(parameter)) if parameter else ()
    return {value for value in values if is_filled_in(value)}
