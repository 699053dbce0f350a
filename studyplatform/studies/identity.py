"""Turns cookies and recruiters' ids into keyed hashes. The originals are never stored."""

import re
from dataclasses import dataclass

from django.conf import settings
from django.utils.crypto import salted_hmac

from studyplatform.studies.models import Cohort, Person

_RECRUITER_ID = re.compile(r"[\w.@+=-]{1,128}")


class BadRecruiterId(ValueError):
    """The id is missing, or is still the recruiter's placeholder, such as `%SURVEY_CODE%`."""


@dataclass(frozen=True)
class Identity:
    basis: Person.Basis
    key_hash: str


def _keyed_hash(purpose: str, value: str) -> str:
    return salted_hmac(purpose, value, settings.IDENTITY_KEY, algorithm="sha256").hexdigest()


def identity_key_fingerprint() -> str:
    return _keyed_hash("fingerprint", "")


def hash_browser_token(token: str) -> str:
    return _keyed_hash("browser", token)


def identify(cohort: Cohort, browser_token: str, recruiter_id: str = "") -> Identity:
    if not cohort.id_parameter:
        return Identity(Person.Basis.BROWSER, _keyed_hash("person by browser", browser_token))
    recruiter_id = recruiter_id.strip().casefold()
    if not _RECRUITER_ID.fullmatch(recruiter_id):
        raise BadRecruiterId(recruiter_id)
    key_hash = _keyed_hash(f"person in {cohort.id_namespace}", recruiter_id)
    return Identity(Person.Basis.RECRUITER_ID, key_hash)
