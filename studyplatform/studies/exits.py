"""Where a participant goes at the end, for their recruiter to know how it went."""

from dataclasses import dataclass

from studyplatform.studies.models import Cohort, Participant
from studyplatform.studies.spec.cohort import CohortKind

_PROLIFIC = "https://app.prolific.com/submissions/complete?cc="


@dataclass(frozen=True)
class Exit:
    recruiter: str = ""  # its name, where that is known
    url: str = ""
    code: str = ""  # to copy by hand
    must_return: bool = False  # they are to return their submission on Prolific themselves


def exit_through(cohort: Cohort, outcome: str, external_id: str = "") -> Exit:
    setting: str = cohort.exits.get(outcome, "")
    if cohort.kind == CohortKind.PROLIFIC:
        return Exit("Prolific", setting and _PROLIFIC + setting, setting, must_return=not setting)
    return Exit(url=setting)


def exit_of(participant: Participant) -> Exit:
    found = exit_through(participant.cohort, participant.outcome)
    return found if found.url else Exit(code=participant.completion_code)
