"""The whole text to which a participant agrees."""

from studyplatform.studies.spec.protocol import ProtocolSpec


def consent_text(spec: ProtocolSpec) -> str:
    """Markdown. Any change in it asks those who are still taking part to agree again."""
    return spec.consent.text
