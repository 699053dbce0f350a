"""Celery's scheduler, except that a job whose last message still waits is not queued again.

Otherwise a stopped worker would come back to two messages for each second that it was away.
"""

from collections import deque
from itertools import islice
from typing import Any

from celery import beat

from studyplatform.server.models import Pulse
from studyplatform.server.tasks import pulse, record_outside_a_task

_REMEMBERED = 1000


class Scheduler(beat.Scheduler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._sent: deque[str] = deque(maxlen=_REMEMBERED)  # the newest first
        super().__init__(*args, **kwargs)

    def apply_async(self, entry: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._send_unless_waiting(entry, *args, **kwargs)
        except Exception:
            # A connection that has failed to come back once never does. Both are made anew.
            vars(self).pop("producer", None)
            if broken := vars(self).pop("connection", None):
                broken.collect()
            raise

    def _send_unless_waiting(self, entry: Any, *args: Any, **kwargs: Any) -> Any:
        # The queue is first in, first out, so those that wait are the last that were sent.
        if entry.task in islice(self._sent, self._queue_length()):
            if entry.task == pulse.name:  # it is the worker that has stalled, and not we
                record_outside_a_task(Pulse.Role.SCHEDULER)
            return None
        result = super().apply_async(entry, *args, **kwargs)
        self._sent.appendleft(entry.task)
        return result

    def _queue_length(self) -> int:
        try:
            channel: Any = self.producer.channel
            queue = channel.queue_declare(self.app.conf.task_default_queue)
        except self.connection.connection_errors + self.connection.channel_errors:
            return 0  # sending connects again, or reports that it cannot
        return int(queue.message_count)
