"""The data folder, where everything writable lives."""

import os
import secrets
from pathlib import Path

import platformdirs
from filelock import FileLock


def open_home() -> Path:
    """The data folder, created if need be and private to its owner."""
    chosen = os.environ.get("STUDYPLATFORM_HOME") or platformdirs.user_data_dir("studyplatform")
    home = Path(chosen).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SystemExit(_unusable(home, error.strerror)) from None
    if not os.access(home, os.W_OK):
        raise SystemExit(_unusable(home, "it is not writable"))
    return home


def _unusable(home: Path, cause: str | None) -> str:
    return f"Cannot use {home} as the data folder: {cause}. Set STUDYPLATFORM_HOME to another."


def kept_secret(path: Path, length: int = 32) -> str:
    """The secret in `path`, generated on first use. Processes that start together agree on it."""
    with FileLock(path.with_name("secrets.lock")):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_hex(length))
        return path.read_text().strip()
