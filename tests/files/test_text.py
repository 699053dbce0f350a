"""Every reader of users' files reads UTF-8 and UTF-16, and garbles nothing."""

import io

import pytest

from studyplatform.datasets.imports.services import ImportRefused, import_runs
from studyplatform.engine.recordings import BadRecording, read_recording
from studyplatform.files import BadFile, text_of
from studyplatform.studies.roster import read_roster
from tests.support.imports import COUNTS, answer, as_lines, write_files

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
OTHERS = {"cp1250": "Dvořák", "cp1251": "Иванов", "cp1252": "Zoë", "shift_jis": "山田"}


@pytest.mark.parametrize("encoding", UNICODE)
def test_unicode_is_read_as_it_was_written(encoding):
    text = "name\r\n" + "\n".join(OTHERS.values())
    assert text_of("a.csv", text.encode(encoding)) == text
    assert read_roster("a.csv", text.encode(encoding))[0].ids == [*OTHERS.values()]


@pytest.mark.parametrize(("encoding", "name"), OTHERS.items())
def test_other_bytes_in_a_name_or_an_id_are_refused_with_how_to_save(encoding, name):
    content = f"id,name\n1,{name}\n2,Bo\n3,{name}\n".encode(encoding)
    with pytest.raises(BadFile, match=r"a\.csv, lines 2, 4: .* save the file as UTF-8"):
        text_of("a.csv", content)
    with pytest.raises(BadFile, match=r"row 2: .*CSV UTF-8.*\n.*row 4: "):
        read_roster("a.csv", content)
    recording = as_lines([answer(0, guid="NAME")]).replace("NAME", name).encode(encoding)
    with pytest.raises(BadRecording, match=r"line 1: guid .* save the file as UTF-8"):
        read_recording(io.BytesIO(recording))


@pytest.mark.django_db
@pytest.mark.parametrize(("encoding", "name"), OTHERS.items())
def test_level_counts_are_refused_only_if_the_other_bytes_are_in_a_value(tmp_path, encoding, name):
    titled = f"{name}\n{COUNTS}".replace("completed", "completed,note").replace("true", f"1,{name}")
    files = {"titled.csv": titled, "named.csv": COUNTS.replace("\na,", f"\n{name},")}
    fine, garbled = write_files(tmp_path, {n: text.encode(encoding) for n, text in files.items()})
    assert import_runs([fine], "outside").added == 1
    with pytest.raises(ImportRefused, match=r"row 2: run .* save the file as UTF-8"):
        import_runs([garbled], "outside")


def problems_in(tmp_path, content):
    with pytest.raises(ImportRefused) as refusal:
        import_runs(write_files(tmp_path, {"c.csv": content}), "outside")
    return refusal.value.preview.problems


@pytest.mark.django_db
def test_a_refusal_lists_each_bad_row_once_and_in_order(tmp_path):
    rows = ["g,ab12-v1,2,5,true", "b,ab12-v1,1,many,true", "b,ab12-v1,2,5,true", "c,?,1,5,true"]
    rows += ["d,ab12-v1,1,1,200,true", "e,ab12-v1,1,5,maybe"]
    problems = problems_in(tmp_path, COUNTS + "\n".join(rows))
    assert [each.partition(":")[0] for each in problems] == [
        f"c.csv, row {number}" for number in (4, 5, 7, 8, 9)
    ]


@pytest.mark.django_db
@pytest.mark.parametrize(("bad", "last"), [(20, "row 23: actions"), (21, "more bad rows")])
def test_a_refusal_stops_after_twenty_rows(tmp_path, bad, last):
    problems = problems_in(tmp_path, COUNTS + "b,ab12-v1,1,x,true\n" * bad)
    assert len(problems) == bad
    assert last in problems[-1]
