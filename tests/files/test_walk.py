import re
import stat
import zipfile
from dataclasses import replace

import pytest

from studyplatform.files import BadFile, Limits, sources_in
from tests.support.imports import write_files, zipped

SMALL = Limits(files=12, folder_depth=2, file_bytes=2**20, total_bytes=2**22, any_packing_bytes=99)


@pytest.fixture
def walk(tmp_path):
    def contents_of(files, limits=SMALL):
        write_files(tmp_path / "in", files)
        found = {}
        with sources_in([tmp_path / "in"], scratch=tmp_path, limits=limits) as sources:
            for source in sources:
                with source.open() as file:
                    found[source.name] = file.read()
        assert [each.name for each in tmp_path.iterdir()] == ["in"]
        return found

    return contents_of


def link():
    member = zipfile.ZipInfo("link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def locked():
    content = bytearray(zipped({"a": "1"}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


def test_folders_and_zips_are_walked_in_order_without_their_clutter(walk):
    inner = zipped({"d\\e.txt": "3"})
    outer = zipped({"c.txt": "2", "__MACOSX/._c.txt": "", "inner.ZIP": inner})
    assert walk({"a/b.txt": "1", "a/.DS_Store": "", "~$lock.xlsx": "", "z.zip": outer}) == {
        "in/a/b.txt": b"1",
        "in/z.zip/c.txt": b"2",
        "in/z.zip/inner.ZIP/d/e.txt": b"3",
    }


REFUSED = {
    "leaves its zip": {"a.zip": zipped({"../a": ""})},
    "C:/a has a path that leaves": {"a.zip": zipped({"C:\\a": ""})},
    "is a link": {"a.zip": zipped({link(): "a"})},
    "locked with a password": {"a.zip": locked()},
    "unusual way": {"a.zip": zipped({"a": ""}, zipfile.ZIP_BZIP2)},
    "a.zip is not a zip, or is cut short": {"a.zip": zipped({"a": "1"})[:-30]},
    "a.zip/a is damaged": {
        "a.zip": zipped({"a": "123"}, zipfile.ZIP_STORED).replace(b"123", b"124")
    },
    "c.zip is a zip in a zip in a zip": {"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({})})})},
    "in/1/2/3 lies more than 2 folders": {"1/2/3/a": ""},
    "a.zip/1/2/3/a lies more than 2 folders": {"a.zip": zipped({"1/2/3/a": ""})},
    "in takes the total past 12 files": dict.fromkeys("abcdefghijklm", ""),
    "a.zip takes the total past 12 files": {"a.zip": zipped({str(n): "" for n in range(200)})},
    "a.zip unpacks to more than 700 times": {"a.zip": zipped({"a": bytes(2**20)})},
    "b.zip unpacks to more than 700 times": {
        "a.zip": zipped({"b.zip": zipped({"a": "ab c" * 2**17})})
    },
    "a is larger than 1 MB": {"a": bytes(2**20 + 1)},
    "past 4 MB": dict.fromkeys("abcde", bytes(2**20)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_unsafe_or_over_a_limit_is_refused_by_name(walk, cause):
    with pytest.raises(BadFile, match=re.escape(cause)):
        walk(REFUSED[cause])


def test_exactly_the_limits_are_allowed(walk):
    assert len(walk({"1/2/a": bytes(2**20)}, replace(SMALL, files=4))) == 1


def test_a_long_form_index_is_counted_before_it_is_read(walk, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    content = zipped({str(number): "" for number in range(200)})
    with pytest.raises(BadFile, match=r"a\.zip takes the total past 12 files"):
        walk({"a.zip": content[:-10] + b"\xff" * 4 + content[-6:]})


def test_a_link_back_to_its_own_folder_is_not_followed(walk, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "again").symlink_to(tmp_path)
    with pytest.raises(BadFile, match="in/again is a link back"):
        walk({})
