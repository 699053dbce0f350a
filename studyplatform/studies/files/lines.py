"""Finds the line of each key in valid TOML, which no parser keeps."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from studyplatform.studies.spec.mistakes import KeyPath

_MAY_END_A_LONG_VALUE = re.compile(r"""["']{3}|[\]}]""")


def lines_of_keys(text: str) -> dict[KeyPath, int]:
    lines: dict[KeyPath, int] = {}
    lengths: dict[KeyPath, int] = {}  # of the lists of tables so far
    table: KeyPath = ()
    for number, is_header, parsed in _statements(text):
        path = () if is_header else table
        value: Any = parsed
        while isinstance(value, dict) and len(value) == 1:
            ((key, value),) = value.items()
            path = (*path, key)
            lines.setdefault(path, number)
            if is_header and isinstance(value, list):
                lengths[path] = lengths.get(path, 0) + 1
            if path in lengths:
                path = (*path, lengths[path] - 1)
                lines.setdefault(path, number)
        if is_header:
            table = path
    return lines


def _statements(text: str) -> Iterator[tuple[int, bool, dict[str, Any]]]:
    """A statement is the fewest lines that are TOML by themselves."""
    pending: list[str] = []
    for number, line in enumerate(text.split("\n"), start=1):
        pending.append(line)
        if len(pending) > 1 and not _MAY_END_A_LONG_VALUE.search(line):
            continue
        try:
            parsed = tomllib.loads("\n".join(pending))
        except tomllib.TOMLDecodeError:
            continue
        yield number - len(pending) + 1, pending[0].lstrip().startswith("["), parsed
        pending = []
