"""Checks passwords and codes. Every check is throttled, and every failure is audited."""

from dataclasses import dataclass

from django.contrib.auth import authenticate
from django.core.exceptions import ValidationError

from studyplatform.accounts import second_factor
from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.accounts.throttle import Budget, Guess

FAILURES_PER_ACCOUNT = 5
FAILURES_PER_ADDRESS = 50
UNKNOWN_ACCOUNT = "staff:"


@dataclass(frozen=True)
class Caller:
    address: str
    known_as: str = ""  # set if this browser has signed in to the account before


def find_account(username: str) -> Staff | None:
    """In any letter case. Compared here, since SQLite knows the cases of ASCII letters only."""
    alike = [
        each for each in Staff.objects.all() if each.username.casefold() == username.casefold()
    ]
    return min(alike, key=lambda each: (each.username != username, each.pk), default=None)


def check_password(username: str, password: str, caller: Caller) -> Staff:
    attempt = Guess(*_budgets(username, caller))
    staff = authenticate(username=username, password=password)
    if staff is None or not staff.is_staff:
        # A name that is nobody's is not kept: it may be a password typed in the wrong box.
        named = Staff.objects.filter(username=username).first()
        _record(attempt, "fail_password", named.subject if named else UNKNOWN_ACCOUNT)
        raise ValidationError("That username and password do not match an active account.")
    attempt.succeed()
    return staff


def check_code(staff: Staff, code: str) -> None:
    """The second step. Knowing the password does not refill this budget."""
    attempt = Guess(Budget(f"code {staff.pk}", FAILURES_PER_ACCOUNT))
    if not second_factor.spend_code(staff, code):
        _record(attempt, "fail_code", staff.subject)
        raise ValidationError(
            "That code is wrong, or was used already. Wait for the next one, and check that "
            "your phone’s clock is right."
        )
    attempt.succeed()


def confirm_password(staff: Staff, password: str) -> None:
    """Before a change to an account, since anyone could be at a computer left signed in."""
    attempt = Guess(Budget(f"confirmation {staff.pk}", FAILURES_PER_ACCOUNT))
    if not staff.check_password(password):
        _record(attempt, "fail_password", staff.subject)
        raise ValidationError("That is not your current password.")
    attempt.succeed()


def lift_limits(staff: Staff) -> None:
    _account_budget(staff.username).refill()


def _budgets(username: str, caller: Caller) -> list[Budget]:
    """A known browser has its own, so that a stranger's guesses cannot lock its owner out."""
    if caller.known_as:
        return [Budget(f"browser {caller.known_as}", FAILURES_PER_ACCOUNT)]
    return [_account_budget(username), Budget(f"address {caller.address}", FAILURES_PER_ADDRESS)]


def _account_budget(username: str) -> Budget:
    return Budget(f"account {username}", FAILURES_PER_ACCOUNT)


def _record(attempt: Guess, verb: str, subject: str) -> None:
    audit(None, verb, subject)
    if attempt.was_the_last:
        audit(None, "throttle_sign_in", subject)
