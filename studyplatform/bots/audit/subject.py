"""The game under audit, inside the child process: every step is timed and guarded."""

import signal
import time
from collections.abc import Callable

from studyplatform.bots.audit.plan import AuditPlan, News
from studyplatform.engine.contract import Action, Environment, Observation
from studyplatform.engine.environments import build_environment, describe_error

_NEWS_EVERY_SECONDS = 0.2


class Crashed(Exception):
    """The game raised. That is in the news already, and the game must be started again."""


class Subject:
    _environment: Environment
    seen: Observation

    def __init__(self, plan: AuditPlan, send: Callable[[News], None]) -> None:
        self.plan = plan
        self.news = News()
        self._send = send
        self._news_due = 0.0
        self._levels_seen: set[int] = set()

    @property
    def level(self) -> int:
        return self.seen.levels_completed + 1

    def start(self, level: int = 1) -> None:
        """Build the game anew, and reach a later level by its solution. Copies would diverge."""
        self._now_on(1)
        self._guarded(self._open)
        for actions in (self.plan.solution or [])[: level - 1]:
            for action in actions:
                self.step(action)
        if self.level != level:
            self.news.crashes.append((level, "solution.json no longer leads to the level"))
            raise Crashed

    def step(self, action: Action) -> None:
        seconds = self._guarded(lambda: self._environment.step(action))
        self.news.steps_by_ms[float(f"{seconds * 1000:.2g}")] += 1

    def tell(self, *, job_done: bool = False) -> None:
        news, news.job_done = self.news, job_done
        self._send(news)
        self.news = News(tallies={} if job_done else news.tallies, level=news.level)
        self._news_due = time.monotonic() + _NEWS_EVERY_SECONDS

    def _open(self) -> Observation:
        self._environment = build_environment(self.plan.blueprint, seed=0)
        return self._environment.open()

    def _guarded(self, call: Callable[[], Observation]) -> float:
        if time.monotonic() > self._news_due:
            self.tell()
        # The alarm ends this process, which no game can catch or outlast.
        signal.setitimer(signal.ITIMER_REAL, self.plan.step_timeout)
        began = time.perf_counter()
        try:
            self.seen = call()
            seconds = time.perf_counter() - began
        except (Exception, SystemExit) as error:
            self.news.crashes.append((self.news.level, describe_error(error, self.plan.blueprint)))
            raise Crashed from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        level = min(self.level, self.plan.level_count)
        if level not in self._levels_seen:
            self._levels_seen.add(level)
            self.news.boards[level] = self.seen.frames[-1]
        self._now_on(level)
        return seconds

    def _now_on(self, level: int) -> None:
        """Say so at once: after a hang, the parent knows only what it has been told."""
        if level != self.news.level:
            self.news.level = level
            self.tell()
