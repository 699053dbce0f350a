"""The process in which game code runs. It answers its pool's requests in order."""

import gc
import os
import pickle
import signal
import sys
import time
import traceback
from typing import BinaryIO

from studyplatform.engine.contract import Blueprint, Environment, Outcome
from studyplatform.engine.environments import build_environment, describe_error
from studyplatform.engine.requests import LENGTH, Advance, Close, Failed, Open, Request, encode

# A long replay gives way to other players' steps this often.
SLICE_SECONDS = 0.01


class Worker:
    def __init__(self) -> None:
        self._open: dict[int, tuple[Blueprint, Environment]] = {}

    def answer(self, request: Request) -> list[Outcome] | Failed:
        if isinstance(request, Close):
            self._open.pop(request.key, None)
            return []
        blueprint = request.blueprint if isinstance(request, Open) else self._open[request.key][0]
        try:
            return self._start(request) if isinstance(request, Open) else self._advance(request)
        except BaseException as error:  # a game may raise anything
            return Failed(describe_error(error, blueprint))

    def _start(self, request: Open) -> list[Outcome]:
        environment = build_environment(request.blueprint, request.seed)
        outcome = environment.open().pack()
        self._open[request.key] = (request.blueprint, environment)
        return [outcome]

    def _advance(self, request: Advance) -> list[Outcome]:
        _, environment = self._open[request.key]
        slice_ends = time.monotonic() + SLICE_SECONDS
        outcomes = []
        for action in request.actions:
            outcomes.append(environment.step(action).pack())
            if time.monotonic() > slice_ends:
                break
        return outcomes


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep a game's print() and input() from the protocol's pipes, and from the server's log."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    log = os.fdopen(os.dup(2), "w", buffering=1)
    # What a game raises is caught, so an error that gets this far is our own.
    sys.excepthook = lambda *error: traceback.print_exception(*error, file=log)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    return incoming, outgoing


def main(step_timeout: float) -> None:
    incoming, outgoing = _take_standard_streams()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.freeze()
    worker = Worker()
    outgoing.write(encode([]))
    outgoing.flush()
    while header := incoming.read(LENGTH.size):
        request = pickle.loads(incoming.read(*LENGTH.unpack(header)))
        # The pool kills a hung worker. This alarm ends one whose pool has itself been killed.
        signal.setitimer(signal.ITIMER_REAL, 2 * step_timeout)
        answer = worker.answer(request)
        signal.setitimer(signal.ITIMER_REAL, 0)
        outgoing.write(encode(answer))
        outgoing.flush()


if __name__ == "__main__":
    main(float(sys.argv[1]))
