"""Sums of money. Whatever holds one also names its currency: currencies are never added."""

from dataclasses import dataclass
from decimal import Decimal

ZERO = Decimal("0.00")
CENT = Decimal("0.01")


@dataclass(frozen=True, slots=True)
class Amounts:
    base: Decimal = ZERO
    bonus: Decimal = ZERO
    top_up: Decimal = ZERO

    @property
    def total(self) -> Decimal:
        return self.base + self.bonus + self.top_up

    def __add__(self, other: "Amounts") -> "Amounts":
        return Amounts(self.base + other.base, self.bonus + other.bonus, self.top_up + other.top_up)

    def beyond(self, other: "Amounts") -> "Amounts":
        """What is left once `other` is paid. Nobody is ever asked for money back."""
        return Amounts(
            max(ZERO, self.base - other.base),
            max(ZERO, self.bonus - other.bonus),
            max(ZERO, self.top_up - other.top_up),
        )


NOTHING = Amounts()
