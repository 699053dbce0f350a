"""The one place where a user's bytes become text. UTF-8 and UTF-16 are read; nothing is guessed."""

import io
import json
from typing import IO

from studyplatform.files.problems import MAX_PROBLEMS, BadFile

UNREADABLE = "\ufffd"
NOT_UTF8 = "is not UTF-8 text; save the file as UTF-8"


def open_text(file: IO[bytes], errors: str = "replace") -> io.TextIOWrapper:
    """Other bytes become `UNREADABLE`, which the caller refuses in every value that it keeps.

    The file must be able to seek back to its start. Line ends stay as they are.
    """
    encoding = json.detect_encoding(file.read(4))  # tells Unicode's own encodings apart, no others
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors, newline="")


def text_of(name: str, content: bytes) -> str:
    """For a file in which every character matters. Raises `BadFile`."""
    try:
        return open_text(io.BytesIO(content), "strict").read()
    except UnicodeDecodeError:
        lines = enumerate(open_text(io.BytesIO(content)), 1)
        bad = [str(number) for number, line in lines if UNREADABLE in line]
        places = ", ".join(bad[:MAX_PROBLEMS]) + (" and more" if bad[MAX_PROBLEMS:] else "")
        raise BadFile(f"{name}, line{'s' if bad[1:] else ''} {places}: this {NOT_UTF8}") from None
