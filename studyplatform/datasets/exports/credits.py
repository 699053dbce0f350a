"""Who made a dataset, where it lives and on what terms. Nothing is claimed that nobody stated."""

import re
from dataclasses import dataclass

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator

from studyplatform.studies.models import Study
from studyplatform.studies.queries import current_protocol

MAX_LENGTH = 200
NO_LICENCE = "No licence is granted. Ask the dataset’s creator before using or sharing it."
COMMON_LICENCES = {
    "CC0-1.0": "https://creativecommons.org/publicdomain/zero/1.0/",
    "CC-BY-4.0": "https://creativecommons.org/licenses/by/4.0/",
    "CC-BY-SA-4.0": "https://creativecommons.org/licenses/by-sa/4.0/",
    "CC-BY-NC-4.0": "https://creativecommons.org/licenses/by-nc/4.0/",
    "ODC-By-1.0": "https://opendatacommons.org/licenses/by/1-0/",
    "Apache-2.0": "https://www.apache.org/licenses/LICENSE-2.0",
    "MIT": "https://opensource.org/license/mit",
}
_LICENCE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
_SCHEMES = ("https", "http")


@dataclass(frozen=True)
class Credits:
    licence: str = ""  # an SPDX id, or the address of its text
    creator: str = ""
    url: str = ""

    def with_defaults(self, study: Study) -> "Credits":
        return Credits(
            self.licence,
            self.creator or institution_of(study) or "Not stated",
            self.url or settings.PUBLIC_URL or f"urn:studyplatform:{study.slug}",
        )

    @property
    def licence_id(self) -> str | None:
        return self.licence if _LICENCE_ID.fullmatch(self.licence) else None

    @property
    def licence_url(self) -> str | None:
        return COMMON_LICENCES.get(self.licence) if self.licence_id else self.licence or None


def institution_of(study: Study) -> str:
    protocol = current_protocol(study)
    return protocol.spec.consent.institution if protocol else ""


def clean_licence(text: str) -> str:
    """A common licence is recognised however it is spaced or capitalised."""
    text = clean_line(text)
    spelled = {name.lower(): name for name in COMMON_LICENCES}
    text = spelled.get(text.lower().replace(" ", "-"), text)
    if text and not _LICENCE_ID.fullmatch(text):
        message = "Give a licence’s SPDX id, such as CC-BY-4.0, or the address of its text."
        URLValidator(_SCHEMES, message=message)(text)
    return text


def clean_url(text: str) -> str:
    if text := clean_line(text):
        URLValidator(_SCHEMES, message="Give a whole address, starting with https://.")(text)
    return text


def clean_line(text: str) -> str:
    text = " ".join(text.split())
    if len(text) > MAX_LENGTH:
        raise ValidationError(f"Use at most {MAX_LENGTH} characters.")
    return text
