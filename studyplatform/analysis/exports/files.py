"""The files of a dataset as they are written, each with its checksum."""

import hashlib
import json
import stat
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

CHECKSUMS = "checksums.sha256"
_CHUNK = 2**20


@dataclass(frozen=True, slots=True)
class Digest:
    sha256: str
    size: int


class Folder:
    """`pulse` is called all through long work, and may raise to stop it."""

    def __init__(self, root: Path, pulse: Callable[[], None]) -> None:
        self.root = root
        self.digests: dict[str, Digest] = {}
        self._pulse = pulse

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(self._measured(name, chunks))

    def write_text(self, name: str, text: str) -> None:
        self.write(name, [text.encode()])

    def write_json(self, name: str, content: Any) -> None:
        self.write_text(name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    def adopt(self, name: str) -> None:
        """Take in a file that something else has written under `root`."""
        for _ in self._measured(name, _read(self.root / name)):
            pass

    def seal(self) -> None:
        """In the form that `sha256sum --check` reads."""
        listed = sorted(self.digests.items())
        self.write(CHECKSUMS, (f"{digest.sha256}  {name}\n".encode() for name, digest in listed))

    def _measured(self, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        digest, size = hashlib.sha256(), 0
        for chunk in chunks:
            self._pulse()
            digest.update(chunk)
            size += len(chunk)
            yield chunk
        self.digests[name] = Digest(digest.hexdigest(), size)


class ZippedFolder(Folder):
    """Recordings shrink a hundredfold, so they go straight into the archive, never to disk."""

    def __init__(
        self, root: Path, pulse: Callable[[], None], archive: zipfile.ZipFile, top: str
    ) -> None:
        super().__init__(root, pulse)
        self._archive = archive
        self._top = top

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        entry = zipfile.ZipInfo(f"{self._top}/{name}", time.gmtime()[:6])
        entry.compress_type = zipfile.ZIP_DEFLATED
        entry.external_attr = (stat.S_IFREG | 0o644) << 16
        with self._archive.open(entry, "w", force_zip64=True) as file:
            file.writelines(self._measured(name, chunks))

    def adopt(self, name: str) -> None:
        self.write(name, _read(self.root / name))
        (self.root / name).unlink()


def _read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _CHUNK), b"")
