"""When one socket was last heard from, and for which times it did not work."""

from collections import deque
from datetime import datetime, timedelta

from studyplatform.play.services.clock import PATIENCE
from studyplatform.play.services.links import Stall

# A client with a pulse pings this long after each reply, as static/player/socket.js does.
PULSE = timedelta(seconds=0.5)
# It covers its board once a reply is late, so after this it cannot be showing one.
_LONGEST_SILENCE = PULSE + PATIENCE
# The lab's board and the monitor read `connected_at` alone, and not the log.
_NOTE_AT_LEAST_EVERY = timedelta(seconds=4)


class Contact:
    """A client without a pulse may think in silence, so its open socket counts as being heard."""

    def __init__(self, now: datetime, *, has_pulse: bool) -> None:
        self.has_pulse = has_pulse
        self.stalls: list[Stall] = []  # not yet given back
        self._is_open = True
        self._heard_at = self._noted_at = self._logged_at = now
        # A wait ends with the last of these. A pong or a board may have come in the middle of it.
        self._replies: deque[datetime] = deque(maxlen=3)

    def heard_at(self, now: datetime) -> datetime:
        return now if self._is_open and not self.has_pulse else self._heard_at

    def begin(self, without_board_since: datetime) -> None:
        self._replies.append(without_board_since)

    def hear_ping(self, now: datetime, waited: timedelta) -> None:
        """`waited` is for the last reply. Only the client sees all of a wait's queues and wires.

        It is believed only within the silence that the server saw for itself.
        """
        self._hear(now, in_view_for=_LONGEST_SILENCE)
        if waited and self.has_pulse:
            began_at = max(self._replies[-1] - waited, self._replies[0])
            self.stalls.append(Stall(began_at, min(began_at + waited, now), now))

    def hear_action(self, now: datetime) -> None:
        """It may have been sent at any moment of a silence, and may be the last of its run."""
        self._hear(now, in_view_for=timedelta())
        self._logged_at = now

    def reply(self, now: datetime) -> None:
        self._heard_at = now
        self._replies.append(now)

    def close(self, now: datetime) -> None:
        if now - self.heard_at(now) <= PULSE:
            self._heard_at = now
        self._is_open = False

    def take_news(self, now: datetime) -> datetime | None:
        """When it was last heard, if another process would otherwise be out by over a pulse."""
        heard_at = self.heard_at(now)
        unnoted, unlogged = heard_at - self._noted_at, heard_at - self._logged_at
        if self.stalls or (min(unnoted, unlogged) < PULSE and unnoted < _NOTE_AT_LEAST_EVERY):
            return None
        self._noted_at = heard_at
        return heard_at

    def _hear(self, now: datetime, in_view_for: timedelta) -> None:
        if self.has_pulse and now - self._heard_at > _LONGEST_SILENCE:
            self.stalls.append(Stall(self._heard_at + in_view_for, now, self._heard_at))
        self._heard_at = now
