"""Refuses a file with all that is wrong with it, so that one round of mending is enough."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

MAX_PROBLEMS = 20


class BadFile(Exception):
    """A file that is refused whole. Each argument names it, a place in it and the cause."""

    def __str__(self) -> str:
        return ".\n".join(self.args)

    @property
    def sentences(self) -> list[str]:
        return [f"{problem}." for problem in self.args]


class OtherFormat(BadFile):
    """It is no faulty copy of what was wanted. In a folder, such a file is passed over."""


def shown(value: object, *, longest: int = 70) -> str:
    """A value from a file or a table, safe to print and short enough to read."""
    match value:
        case None | "":
            return "empty"
        case bool():
            return str(value).lower()
        case list():
            return f"[{', '.join(map(shown, value))}]"
        case float() if value.is_integer():
            return str(int(value))
    text = str(value)
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return text if text.isprintable() and text == text.strip() else ascii(text)


class Problems:
    """Reading goes on after a bad row. The block ends by raising one `BadFile` for them all."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._found: list[tuple[int, str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if not self._found or not isinstance(error, BadFile | None):
            return
        listed = [problem for _, problem in sorted(self._found, key=lambda each: each[0])]
        raise BadFile(*listed, *(error.args if error else ())) from None

    @contextmanager
    def in_row(self, number: int) -> Iterator[None]:
        try:
            yield
        except BadFile as error:
            if len(self._found) >= MAX_PROBLEMS:
                raise BadFile(f"{self._file_name} has more bad rows than these") from None
            self._found.append((number, str(error)))
