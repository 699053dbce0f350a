"""The tokens that an agent says it used, in the shapes in which model providers report them."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from studyplatform.scoring.scores import cost_tokens

_MOST_TOKENS = 10**15


class TokenUsage(NamedTuple):
    input_tokens: int  # the cached ones included
    cached_tokens: int
    output_tokens: int

    @property
    def cost(self) -> float:
        return cost_tokens(*self)


def total_usage(usages: Iterable[TokenUsage | None]) -> TokenUsage | None:
    """None if nothing was reported, which is not the same as no tokens."""
    reported = [usage for usage in usages if usage]
    return TokenUsage(*map(sum, zip(*reported, strict=True))) if reported else None


def usage_in(reasoning: str) -> TokenUsage | None:
    """Of one action, from its reasoning as JSON: under `usage`, or at the top."""
    try:
        sent = json.loads(reasoning)
        if isinstance(sent, str):  # the toolkit sends its dictionary as JSON within a string
            sent = json.loads(sent)
    except (ValueError, RecursionError):
        return None
    return _read(_at(sent, "usage")) or _read(sent)


def _read(report: Any) -> TokenUsage | None:
    taken = _count(report, "input_tokens", "prompt_tokens")
    given = _count(report, "output_tokens", "completion_tokens")
    if taken is None or given is None:
        return None
    details = ("input_tokens_details.cached_tokens", "prompt_tokens_details.cached_tokens")
    cached = _count(report, "cached_tokens", *details) or 0
    if cached > taken:
        return None
    # These two are reported beside the input, not within it.
    read = _count(report, "cache_read_input_tokens") or 0
    written = _count(report, "cache_creation_input_tokens") or 0
    if cached:  # a gateway that gives both forms has already added them
        return TokenUsage(taken, cached, given)
    return TokenUsage(taken + read + written, read, given)


def _count(report: Any, *paths: str) -> int | None:
    found = (_at(report, path) for path in paths)
    return next((each for each in found if type(each) is int and 0 <= each <= _MOST_TOKENS), None)


def _at(report: Any, path: str) -> Any:
    for name in path.split("."):
        report = report.get(name) if isinstance(report, dict) else None
    return report
