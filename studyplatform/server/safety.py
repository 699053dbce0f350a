"""Settings with which a server must not start."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from django.conf import settings

from studyplatform.studies.models import Browser

_GENERATE = "set it to the output of `openssl rand -hex 32`"


def unsafe_settings(*, is_loopback: bool) -> Iterator[str]:
    """Each with its fix. With no configuration there are none."""
    if settings.DEBUG and (settings.PUBLIC_URL or not is_loopback):
        yield "Debug pages would show secrets to other machines. Unset STUDYPLATFORM_DEBUG."
    if settings.SECURE_SSL_REDIRECT and "*" in settings.ALLOWED_HOSTS:
        yield "STUDYPLATFORM_HOSTS lets in any host name. Replace * with names, or unset it."
    address = urlsplit(settings.PUBLIC_URL)
    has_more = address.path or address.query or address.fragment or "@" in address.netloc
    if settings.PUBLIC_URL and (has_more or not address.hostname):
        yield "STUDYPLATFORM_URL must be a scheme and a host alone, like https://study.example.org."
    if _is_guessable(settings.SECRET_KEY, 50):
        yield f"STUDYPLATFORM_SECRET_KEY needs 50 random characters. Unset it, or {_GENERATE}."
    # Once people are hashed under it, changing it would do the greater harm.
    if _is_guessable(settings.IDENTITY_KEY, 32) and not Browser.objects.exists():
        yield f"STUDYPLATFORM_IDENTITY_KEY needs 32 random characters. Unset it, or {_GENERATE}."
    if settings.METRICS_TOKEN and _is_guessable(settings.METRICS_TOKEN, 32):
        yield f"STUDYPLATFORM_METRICS_TOKEN needs 32 random characters. Unset it, or {_GENERATE}."


def _is_guessable(secret: str, length: int) -> bool:
    return len(secret) < length or len(set(secret)) < 5
