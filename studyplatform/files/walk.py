"""Lists the files in folders and zips. Limits are judged from the listing, before any reading."""

import io
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from studyplatform.files.problems import BadFile
from studyplatform.files.sources import DAMAGE, Limits, Source, as_size, printable

_START, _END, _END_64 = b"PK\x03\x04", b"PK\x05\x06", b"PK\x06\x06"
_TAIL_BYTES = 2**16 + 100  # the longest comment, and the records before it


def is_zip(source: Source) -> bool:
    """Whether to look inside. A workbook is one too, but is for its own reader to judge."""
    suffix = source.place.suffix.lower()
    if suffix == ".zip":
        return True
    return source.is_named and suffix != ".xlsx" and source.head(4) in (_START, _END)


def index_size(file: IO[bytes]) -> int:
    """What the zip says its list of files takes. `ZipFile` would read it all before we count."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - _TAIL_BYTES))
    before, found, record = file.read().rpartition(_END)
    if (long_record := before[-76:]).startswith(_END_64):
        return int.from_bytes(long_record[40:48], "little")
    return int.from_bytes(record[8:12], "little") if found else 0


def archive_in(source: Source, file: IO[bytes]) -> zipfile.ZipFile | None:
    """None if it is not meant as a folder: a workbook, or anything else that only starts alike."""
    try:
        archive = zipfile.ZipFile(file)
    except (*DAMAGE, ValueError):
        if source.place.suffix.lower() != ".zip":
            return None
        raise BadFile(f"{source.name} is not a zip, or is cut short; make it again") from None
    return None if {"[Content_Types].xml", "mimetype"} & {*archive.namelist()} else archive


def member_of(outer: Source, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Source:
    path = PureWindowsPath(member.filename)  # which takes either kind of slash
    name = f"{outer.name}/{printable(path.as_posix())}"
    if path.anchor or ".." in path.parts:
        raise BadFile(f"{name} has a path that leaves its zip")
    if stat.S_ISLNK(member.external_attr >> 16):
        raise BadFile(f"{name} is a link; put the file itself in the zip")
    if member.flag_bits & 1:
        raise BadFile(f"{name} is locked with a password; zip it without one")
    # Python would unpack the other methods' blocks whole, however large they turn out.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadFile(f"{name} is packed in an unusual way; make an ordinary zip (Deflate)")
    place, opener = outer.place.joinpath(*path.parts), partial(archive.open, member)
    return Source(name, place, member.file_size, opener, outer.max_size)


_USUAL_LIMITS = Limits()
_INDEX_BYTES_PER_FILE = 400
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}


@contextmanager
def sources_in(
    paths: Iterable[Path],
    *,
    scratch: Path,
    limits: Limits = _USUAL_LIMITS,
    on_file: Callable[[], None] = lambda: None,
) -> Iterator[list[Source]]:
    """Raises `BadFile`. The sources can be read until the block ends.

    A zip inside a zip is copied to a nameless file in the folder `scratch`.
    """
    with ExitStack() as cleanup:
        walk = _Walk(cleanup, scratch, limits, on_file)
        yield [source for path in paths for source in walk.through(path)]


class _Walk:
    def __init__(
        self, cleanup: ExitStack, scratch: Path, limits: Limits, on_file: Callable[[], None]
    ) -> None:
        self._cleanup, self._scratch, self._on_file = cleanup, scratch, on_file
        self._limits = limits
        self._files = self._bytes = 0
        self._may_unpack = 0  # from the outermost zip that is being listed

    def through(self, path: Path) -> list[Source]:
        try:
            return list(self._on_disk(path, printable(path.absolute().name), ()))
        except OSError as error:
            shown = printable(str(error.filename or path))
            raise BadFile(f"{shown} cannot be read: {error.strerror}") from None

    def _on_disk(self, path: Path, name: str, above: tuple[Path, ...]) -> Iterator[Source]:
        status = path.stat()
        self._count(name, status.st_size)
        if stat.S_ISDIR(status.st_mode):
            real = path.resolve()
            if any(folder.is_relative_to(real) for folder in above):
                raise BadFile(f"{name} is a link back to a folder that holds it")
            self._check_depth(name, len(above))
            for child in sorted(path.iterdir()):
                if not _is_clutter(child.name):
                    inner = f"{name}/{printable(child.name)}"
                    yield from self._on_disk(child, inner, (*above, real))
        elif stat.S_ISREG(status.st_mode):
            place, opener = PurePosixPath(path.absolute()), lambda: path.open("rb")
            size, limits = status.st_size, self._limits
            self._may_unpack = max(limits.any_packing_bytes, limits.packing * size)
            source = Source(name, place, size, opener, limits.file_bytes, is_named=not above)
            yield from self._unzipped(source, 0)
        elif not above:
            raise BadFile(f"{name} is neither a file nor a folder; save it as a file first")

    def _unzipped(self, source: Source, depth: int) -> Iterator[Source]:
        archive = is_zip(source) and archive_in(source, self._seekable(source, depth))
        if not archive:
            yield source
            return
        members = [member for member in archive.infolist() if not member.is_dir()]
        if self._files + len(members) > self._limits.files:
            raise self._too_many(source.name)
        self._may_unpack -= sum(member.file_size for member in members)
        if self._may_unpack < 0:
            times = self._limits.packing
            raise BadFile(f"{source.name} unpacks to more than {times} times its size")
        wanted = []
        for member in members:
            inner = member_of(source, archive, member)
            parts = inner.place.parts[len(source.place.parts) :]
            self._count(inner.name, inner.size)
            self._check_depth(inner.name, len(parts) - 1)
            if not any(map(_is_clutter, parts)):
                wanted.append(inner)
        for inner in wanted:
            yield from self._unzipped(inner, depth + 1)

    def _seekable(self, source: Source, depth: int) -> IO[bytes]:
        if depth == self._limits.zip_depth:
            raise BadFile(f"{source.name} is a zip{' in a zip' * depth}; unpack it first")
        file: IO[bytes]
        if depth:  # seeking in a packed file would unpack it again each time
            file = self._cleanup.enter_context(tempfile.TemporaryFile(dir=self._scratch))  # noqa: SIM115
            with source.open() as packed:
                shutil.copyfileobj(packed, file)
        else:
            file = self._cleanup.enter_context(source.opener())
        if index_size(file) > _INDEX_BYTES_PER_FILE * self._limits.files:
            raise self._too_many(source.name)
        return file

    def _count(self, name: str, size: int) -> None:
        self._on_file()
        self._files += 1
        self._bytes += size
        if self._files > self._limits.files:
            raise self._too_many(name.partition("/")[0])
        if self._bytes > (most := self._limits.total_bytes):
            raise BadFile(f"{name} takes the total past {as_size(most)}; split it")

    def _check_depth(self, name: str, depth: int) -> None:
        if depth > self._limits.folder_depth:
            raise BadFile(f"{name} lies more than {self._limits.folder_depth} folders deep")

    def _too_many(self, name: str) -> BadFile:
        return BadFile(f"{name} takes the total past {self._limits.files:,} files; split it")


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER
