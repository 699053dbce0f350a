"""The pace that agents share while people play in the same process."""

from studyplatform.agents.denials import TooFast

LONGEST_WAIT_SECONDS = 2


class Pace:
    def __init__(self, per_second: float) -> None:
        self._gap = 1 / per_second
        self._next_turn = 0.0

    def book_turn(self, now: float) -> float:
        """The seconds until it comes. A request that is refused takes no turn."""
        wait = max(0, self._next_turn - now)
        if wait > LONGEST_WAIT_SECONDS:
            shared = f"all agents share {1 / self._gap:g} actions a second"
            raise TooFast(f"People are playing, so {shared}, and too many are waiting.", wait)
        self._next_turn = now + wait + self._gap
        return wait
