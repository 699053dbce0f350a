"""How the notebook API refuses, and how it remarks."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from studyplatform.files import BadFile

# Between the caller and a warning lie our own code and, for a cached property, functools.
_PASSED_OVER = (str(Path(__file__).parents[1]), functools.__file__.removesuffix(".py"))


class StudyError(ValueError):
    """The input cannot be used, or the study lacks what was asked for. The message says why."""


@contextmanager
def refusing_bad_files() -> Iterator[None]:
    try:
        yield
    except BadFile as error:
        raise StudyError(f"{str(error).rstrip('.')}.") from None


def remark(sentence: str) -> None:
    """As a warning that points at the caller's own line."""
    warnings.warn(sentence, stacklevel=2, skip_file_prefixes=_PASSED_OVER)


def rule_named[Rule: StrEnum](name: str, rules: type[Rule]) -> Rule:
    if name not in rules:
        raise StudyError(f"rule is {name!r}, but must be one of {', '.join(rules)}.")
    return rules(name)
