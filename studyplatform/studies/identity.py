"""Turns cookies and recruiters' ids into keyed hashes. They stand for people in research data."""

import re
import unicodedata
from dataclasses import dataclass

from django.conf import settings
from django.utils.crypto import salted_hmac

from studyplatform.studies.models import Cohort, Invitation, Person

_RECRUITER_ID = re.compile(r"[\w.@+=-]{1,128}")
# What an id is left as when nothing filled it in. Everyone who came so would be one person.
_STAND_IN = re.compile(r"x{3,}|null|none|undefined|survey_code|prolific_pid|session_id", re.I)
_NUMBER = re.compile(r"\d+|\d{1,3}([ ,.']\d{3})+")
MAX_ROSTER_ID = 254


class BadRecruiterId(ValueError):
    """The id is missing, or is still the recruiter's placeholder, such as `%SURVEY_CODE%`."""


@dataclass(frozen=True)
class Identity:
    basis: Person.Basis
    key_hash: str


def _keyed_hash(purpose: str, value: str, key: str = "") -> str:
    return salted_hmac(purpose, value, key or settings.IDENTITY_KEY, algorithm="sha256").hexdigest()


def identity_key_fingerprint(key: str = "") -> str:
    """By default of the key in use."""
    return _keyed_hash("fingerprint", "", key)


def hash_browser_token(token: str) -> str:
    return _keyed_hash("browser", token)


def hash_record(participant_token: str) -> str:
    """Unlike their person's hash, it stays the same when their id is corrected."""
    return _keyed_hash("record", participant_token)


def is_filled_in(recruiter_id: str) -> bool:
    return bool(_RECRUITER_ID.fullmatch(recruiter_id)) and not _STAND_IN.fullmatch(recruiter_id)


def identify(cohort: Cohort, browser_token: str, recruiter_id: str = "") -> Identity:
    if not cohort.id_parameter:
        return Identity(Person.Basis.BROWSER, _keyed_hash("person by browser", browser_token))
    recruiter_id = recruiter_id.strip().casefold()
    if not is_filled_in(recruiter_id) or recruiter_id == cohort.id_parameter.casefold():
        raise BadRecruiterId(recruiter_id)
    basis = Person.Basis.RECRUITER_ID if cohort.recruiter.ids_name_people else Person.Basis.SIGN_UP
    return Identity(basis, _keyed_hash(f"person in {cohort.id_namespace}", recruiter_id))


def plain_roster_id(roster_id: str) -> str:
    """What two spellings of one id have in common.

    Spreadsheets group a number's digits and drop its leading zeros.
    """
    plain = " ".join(unicodedata.normalize("NFKC", roster_id).casefold().split())
    if _NUMBER.fullmatch(plain):
        return re.sub(r"\D", "", plain).lstrip("0") or "0"
    return plain


def identify_by_roster(roster_id: str) -> Identity:
    """The same id is the same person in every study, whether invited or seated in a lab."""
    plain = plain_roster_id(roster_id)
    if not plain or len(roster_id.strip()) > MAX_ROSTER_ID or not plain.isprintable():
        raise BadRecruiterId(roster_id)
    return Identity(Person.Basis.ROSTER_ID, _keyed_hash("person on a roster", plain))


def identify_by_token(invitation_token: str) -> Identity:
    """Whoever holds an invitation that names nobody."""
    return Identity(Person.Basis.INVITATION, _keyed_hash("person invited", invitation_token))


def identity_of(invitation: Invitation) -> Identity:
    basis = Person.Basis.ROSTER_ID if invitation.from_roster else Person.Basis.INVITATION
    return Identity(basis, invitation.key_hash)
