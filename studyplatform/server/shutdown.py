"""Lets a proxy hear that this web process is stopping, before its port closes.

A proxy that finds the port closed can send a GET elsewhere, but Caddy loses a POST's body."""

import time

NOTICE_SECONDS = 2.5  # two of the Caddyfile's health checks
_WATCHED_FOR_SECONDS = 10


class ShutdownNotice:
    has_begun = False
    _probed_at: float | None = None

    def note_probe(self) -> None:
        self._probed_at = time.monotonic()

    def begin(self) -> float:
        """Returns the seconds for which to go on serving: none, if no proxy is watching."""
        self.has_begun = True
        if self._probed_at and time.monotonic() - self._probed_at < _WATCHED_FOR_SECONDS:
            return NOTICE_SECONDS
        return 0


shutdown = ShutdownNotice()
