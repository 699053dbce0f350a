"""Two-factor sign-in: an authenticator app's codes (RFC 6238), and recovery codes."""

import base64
import hashlib
import re
import secrets
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.crypto import constant_time_compare, get_random_string

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import RecoveryCode, SecondFactor, Staff

RECOVERY_CODES = 10
_STEP_SECONDS = 30
_RECOVERY_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # nothing that looks like something else


def new_secret() -> str:
    return base64.b32encode(secrets.token_bytes(20)).decode()


def app_link(secret: str, staff: Staff, site: str) -> str:
    """What the QR code holds."""
    return _totp(secret).get_provisioning_uri(staff.username, f"studyplatform {site}")


@transaction.atomic
def turn_on(staff: Staff, secret: str, code: str) -> list[str]:
    """Returns the recovery codes. `code` shows that the app really has the secret."""
    step = _step_of(secret, _tidied(code))
    if step is None:
        problem = "That code is wrong. Type the newest one, and check your phone’s clock."
        raise ValidationError({"code": problem})
    factor, created = SecondFactor.objects.get_or_create(
        staff=staff, defaults={"secret": secret, "last_step": step}
    )
    if not created:
        raise ValidationError("Two-factor sign-in is on already.")
    staff.end_sessions()
    audit(staff, "turn_on_two_factor", staff.subject)
    return _new_recovery_codes(factor)


@transaction.atomic
def turn_off(staff: Staff, *, actor: Staff | None) -> None:
    deleted, _ = SecondFactor.objects.filter(staff=staff).delete()
    if not deleted:
        raise ValidationError(f"{staff} does not use two-factor sign-in.")
    if actor != staff:  # the lost phone may itself be signed in
        staff.end_sessions()
    audit(actor, "turn_off_two_factor", staff.subject)


@transaction.atomic
def renew_recovery_codes(staff: Staff) -> list[str]:
    factor = SecondFactor.objects.select_for_update().filter(staff=staff).first()
    if factor is None:
        raise ValidationError("Turn on two-factor sign-in first.")
    audit(staff, "renew_recovery_codes", staff.subject)
    return _new_recovery_codes(factor)


def recovery_codes_left(staff: Staff) -> int:
    return RecoveryCode.objects.filter(factor__staff=staff).count()


@transaction.atomic
def spend_code(staff: Staff, code: str) -> bool:
    """Accepts an app's code or a recovery code, each only once, even if sent twice at once."""
    code, factors = _tidied(code), SecondFactor.objects.filter(staff=staff)
    if (factor := factors.first()) is None:
        return False
    if (step := _step_of(factor.secret, code)) is not None:
        return bool(factors.filter(last_step__lt=step).update(last_step=step))
    spent, _ = factor.recovery_codes.filter(code_hash=_hashed(code)).delete()
    if spent:
        audit(staff, "use_recovery_code", staff.subject, left=recovery_codes_left(staff))
    return bool(spent)


def _totp(secret: str) -> TOTP:
    return TOTP(base64.b32decode(secret), 6, SHA1(), _STEP_SECONDS)


def _step_of(secret: str, code: str) -> int | None:
    """The half-minute that the code belongs to. A phone's clock may be one out."""
    totp, now = _totp(secret), int(time.time()) // _STEP_SECONDS
    for step in (now + 1, now, now - 1):
        if constant_time_compare(totp.generate(step * _STEP_SECONDS), code):
            return step
    return None


def _new_recovery_codes(factor: SecondFactor) -> list[str]:
    codes = [
        "-".join(get_random_string(4, _RECOVERY_ALPHABET) for _ in range(4))
        for _ in range(RECOVERY_CODES)
    ]
    factor.recovery_codes.all().delete()
    RecoveryCode.objects.bulk_create(
        RecoveryCode(factor=factor, code_hash=_hashed(_tidied(code))) for code in codes
    )
    return codes


def _tidied(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()


def _hashed(code: str) -> str:
    """A fast hash is enough for 79 random bits."""
    return hashlib.sha256(code.encode()).hexdigest()
