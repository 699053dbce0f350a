"""The process in which an audit runs game code: `python -m studyplatform.bots.audit.child FD`."""

import gc
import os
import random
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from studyplatform.bots.agents import Agent, RandomAgent, View
from studyplatform.bots.audit.plan import AuditTrial
from studyplatform.bots.audit.report import CUT_FACTOR, AuditPlayer, Tally
from studyplatform.bots.audit.subject import Crashed, Subject
from studyplatform.bots.explorer import Explorer
from studyplatform.engine.contract import RESET, Action, Observation, State
from studyplatform.engine.frames import hash_frame

ENOUGH_WINS = 30  # to show that a level falls; each costs a rebuild of the game
_ENOUGH_CRASHES = 10
_PROBE_ACTIONS = 1_000
_PROBE_RESETS_EVERY = 40


def probe(subject: Subject) -> None:
    """Play each level at random and then by its solution, noting everything that is shown."""
    plan = subject.plan
    agent = RandomAgent(plan.seed)

    def take(action: Action) -> None:
        subject.step(action)
        subject.news.digests.append(_digest(subject.seen))

    levels = plan.solution or [[]]
    for level, solution in enumerate(levels, start=1):
        with suppress(Crashed):
            subject.start(level)
            if level == 1:
                subject.news.digests.append(_digest(subject.seen))
            for action in solution:
                take(action)
            subject.start(level)
            for number in range(1, min(_PROBE_ACTIONS, plan.actions) // len(levels) + 1):
                if subject.seen.state == State.WIN:
                    break
                resets = number % _PROBE_RESETS_EVERY == 0
                take(Action(RESET) if resets else agent.choose(View.of(subject.seen)))


def _digest(seen: Observation) -> str:
    frames = "".join(map(hash_frame, seen.frames))
    return f"{frames} {seen.state} {seen.levels_completed} {seen.available_actions}"


class TrialRun:
    """Plays through the trial's levels again and again, until the first has had its budget."""

    def __init__(self, subject: Subject, trial: AuditTrial) -> None:
        self._subject = subject
        self._plan = subject.plan
        self._trial = trial
        self._seeds = random.Random(f"{self._plan.seed} {trial.player} {trial.levels.start}")

    def run(self) -> None:
        first, crashes = self._trial.levels.start, 0
        while self._is_open(first) and crashes < _ENOUGH_CRASHES:
            # An agent that remembered its last win would only repeat it.
            kind = Explorer if self._trial.player == AuditPlayer.EXPLORER else RandomAgent
            agent = kind(self._seeds.getrandbits(64))
            try:
                self._subject.start(first)
                while self._is_open(self._subject.level) and self._win_level(agent):
                    if self._subject.seen.state == State.WIN:
                        break
            except Crashed:
                crashes += 1

    def _is_open(self, level: int) -> bool:
        if level not in self._trial.levels:
            return False
        tally = self._subject.news.tallies.get(level)
        return tally is None or (tally.actions < self._plan.actions and tally.wins < ENOUGH_WINS)

    def _win_level(self, agent: Agent) -> bool:
        level = self._subject.level
        tally = self._subject.news.tallies.setdefault(level, Tally())
        while not self._attempt(agent, level, tally):
            if not self._is_open(level):
                return False
            self._subject.step(Action(RESET))
        return True

    def _attempt(self, agent: Agent, level: int, tally: Tally) -> bool:
        """Random play's attempt ends with a game over. The explorer's goes on: it has learnt."""
        subject, player = self._subject, self._trial.player
        limit = self._plan.actions - tally.actions
        if player == AuditPlayer.CUT_RANDOM:
            assert self._plan.references
            limit = CUT_FACTOR * self._plan.references[level - 1]  # the last one too, in full
        tally.attempts += 1
        for taken in range(1, limit + 1):
            tally.actions += 1
            subject.step(agent.choose(View.of(subject.seen)))
            if subject.level > level or subject.seen.state == State.WIN:
                tally.wins += 1
                tally.shortest_win = min(taken, tally.shortest_win or taken)
                return True
            if subject.seen.state == State.GAME_OVER and player != AuditPlayer.EXPLORER:
                break
        return False


def main(parent: Connection) -> None:
    """Do jobs until the parent goes away. Then the next read or write fails, and ends us."""
    os.nice(5)  # people who are playing come first
    gc.freeze()
    subject = Subject(parent.recv(), parent.send)
    while True:
        job = parent.recv()
        subject.tell()
        try:
            if isinstance(job, AuditTrial):
                TrialRun(subject, job).run()
            else:
                probe(subject)
        except Exception:  # the game's own are caught step by step, so this one is ours
            parent.send(traceback.format_exc())
            return
        subject.tell(job_done=True)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
