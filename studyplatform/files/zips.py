"""Opens zips with care. Nothing in one is ever unpacked under its own name."""

import io
import stat
import zipfile
from functools import partial
from pathlib import PureWindowsPath
from typing import IO

from studyplatform.files.problems import BadFile
from studyplatform.files.sources import DAMAGE, Source, printable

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
