"""The protocol as it is being edited."""

import hashlib
import json

from pydantic_core import to_jsonable_python

from studyplatform.studies.consent_form import consent_text
from studyplatform.studies.models import Protocol, Study
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.spec.protocol import ProtocolSpec


def working_spec(study: Study) -> ProtocolSpec:
    """The draft or, while nothing has changed, the current version."""
    if study.draft is not None:
        return ProtocolSpec.model_validate(study.draft)
    protocol = current_protocol(study)
    return protocol.spec if protocol else ProtocolSpec()


def fingerprint(shown: object) -> str:
    """Sent back with a form, it tells whether what the form showed has changed since."""
    text = json.dumps(to_jsonable_python(shown), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def asks_consent_again(current: Protocol, amended: ProtocolSpec) -> bool:
    return consent_text(amended) != current.consent_version.text
