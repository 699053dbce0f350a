"""Messages between a pool and its workers: pickles, each behind its length."""

import pickle
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from studyplatform.engine.contract import Action, Blueprint

LENGTH = struct.Struct("!I")


@dataclass(frozen=True, slots=True)
class Open:
    """Build an environment and answer with its first outcome."""

    key: int
    blueprint: Blueprint
    seed: int


@dataclass(frozen=True, slots=True)
class Advance:
    """Take actions until the time slice is used, at least one, and answer with their outcomes."""

    key: int
    actions: Sequence[Action]


@dataclass(frozen=True, slots=True)
class Close:
    key: int


@dataclass(frozen=True, slots=True)
class Failed:
    cause: str


type Request = Open | Advance | Close


def encode(message: object) -> bytes:
    body = pickle.dumps(message)
    return LENGTH.pack(len(body)) + body
