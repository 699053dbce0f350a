"""The files of a dataset as they are written, each with its checksum."""

import errno
import hashlib
import json
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from studyplatform.files.datasets import CHECKSUMS

SPARE_BYTES = 200 * 2**20  # the database may be on the same disk, and people may be playing
_CHUNK = 2**20


@dataclass(frozen=True, slots=True)
class Digest:
    sha256: str
    size: int


class Folder:
    """`heartbeat` is called all through long work, and may raise to stop it."""

    def __init__(self, root: Path, heartbeat: Callable[[], None]) -> None:
        self.root = root
        self.digests: dict[str, Digest] = {}
        self._heartbeat = heartbeat

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self.require_space()
        with self._open(name) as file:
            file.writelines(self._measured(name, chunks))

    def write_text(self, name: str, text: str) -> None:
        self.write(name, [text.encode()])

    def write_json(self, name: str, content: Any) -> None:
        self.write_text(name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    def add_existing(self, name: str) -> None:
        """Take in a file that something else has written under `root`."""
        for _ in self._measured(name, _read(self.root / name)):
            pass

    def write_checksums(self) -> None:
        """In the form that `sha256sum --check` reads."""
        listed = sorted(self.digests.items())
        self.write(CHECKSUMS, (f"{digest.sha256}  {name}\n".encode() for name, digest in listed))

    def require_space(self) -> None:
        if shutil.disk_usage(self.root).free < SPARE_BYTES:
            cause = "the disk is nearly full. Free some space, or leave out the recordings"
            raise OSError(errno.ENOSPC, cause)

    def _open(self, name: str) -> IO[bytes]:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("wb")

    def _measured(self, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        digest, size = hashlib.sha256(), 0
        for chunk in chunks:
            self._heartbeat()
            digest.update(chunk)
            size += len(chunk)
            yield chunk
        self.digests[name] = Digest(digest.hexdigest(), size)


class ZippedFolder(Folder):
    """Recordings shrink some fortyfold, so they go straight into the archive, never to disk."""

    def __init__(self, root: Path, heartbeat: Callable[[], None], top: str) -> None:
        super().__init__(root, heartbeat)
        self.path = root / f"{top}.zip"
        self._top = top
        # On frames, level 3 takes a third of the default's time.
        self._archive = zipfile.ZipFile(self.path, "w", zipfile.ZIP_DEFLATED, compresslevel=3)

    def close(self) -> None:
        self._archive.close()

    def _open(self, name: str) -> IO[bytes]:
        return self._archive.open(f"{self._top}/{name}", "w", force_zip64=True)

    def add_existing(self, name: str) -> None:
        self.write(name, _read(self.root / name))
        (self.root / name).unlink()


def _read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _CHUNK), b"")
