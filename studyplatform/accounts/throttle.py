"""Limits on guessing, counted in the database so that every web process shares them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.crypto import salted_hmac

from studyplatform.accounts.models import SignInAttempt

WINDOW = timedelta(minutes=15)


class Throttled(ValidationError):
    def __init__(self, wait: timedelta, failures: int) -> None:
        self.seconds = max(1, math.ceil(wait.total_seconds()))
        minutes = math.ceil(self.seconds / 60)
        when = "a minute" if minutes == 1 else f"{minutes} minutes"
        limit = f"{failures} in {WINDOW.seconds // 60} minutes"
        super().__init__(f"Too many failed attempts: the limit is {limit}. Try again in {when}.")


@dataclass(frozen=True)
class Budget:
    """How many failures one thing, such as an account or an address, may have in the window."""

    name: str
    failures: int

    @property
    def key_hash(self) -> str:
        return salted_hmac("sign-in attempt", self.name, algorithm="sha256").hexdigest()

    def wait(self, *, pending: int = 0) -> timedelta | None:
        """How long until it has room again, not counting the caller's `pending` attempts."""
        start = timezone.now() - WINDOW
        recent = SignInAttempt.objects.filter(key_hash=self.key_hash, at__gt=start)
        place = self.failures + pending
        oldest = recent.order_by("-at").values_list("at", flat=True)[place - 1 : place]
        return oldest[0] - start if oldest else None

    def refill(self) -> None:
        SignInAttempt.objects.filter(key_hash=self.key_hash).delete()


class Guess:
    """One guess, which counts as a failure until it succeeds. Never make it in a transaction.

    It is committed before the others are counted, so guesses sent at once see each other.
    """

    def __init__(self, *budgets: Budget) -> None:
        self._budgets = budgets
        _require_room(budgets, pending=0)  # so that a flood of refused guesses writes nothing
        rows = SignInAttempt.objects.bulk_create(
            SignInAttempt(key_hash=budget.key_hash) for budget in budgets
        )
        self._rows = SignInAttempt.objects.filter(pk__in=[row.pk for row in rows])
        try:
            _require_room(budgets, pending=1)
        except Throttled:
            self._rows.delete()
            raise

    @property
    def was_the_last(self) -> bool:
        return any(budget.wait() for budget in self._budgets)

    def succeed(self) -> None:
        """Only the first budget starts afresh: the others are shared with strangers."""
        self._rows.delete()
        self._budgets[0].refill()


def _require_room(budgets: Sequence[Budget], *, pending: int) -> None:
    if waits := [(wait, each.failures) for each in budgets if (wait := each.wait(pending=pending))]:
        raise Throttled(*max(waits))


def forget_old_attempts() -> None:
    SignInAttempt.objects.filter(at__lte=timezone.now() - WINDOW).delete()
