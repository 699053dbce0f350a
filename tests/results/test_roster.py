import io

import pytest
from openpyxl import load_workbook

from studyplatform.files.spreadsheet import BadFile, parse_rows
from studyplatform.studies.roster import read_roster
from tests.support.recruiting import workbook

IDS = ["20417", "20533", "20988"]
TABLE = "Name,Student ID,Group\nZoë,20417,A\nRené,20533,A\nBo,20988,B\n"
FILES = {
    "plain": TABLE.encode(),
    "semicolons from Windows": TABLE.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": TABLE.replace(",", "\t").encode("utf-16"),
    "titles and a total": f"sep=,\nPSY101 participants,,\n\n{TABLE},,\nTotal,3,\n".encode(),
    "no header": b"Ann,20417\nBen,20533\nBo,20988",
    "one bare column": b"20417\n20533\n\n20988\n",
    "an unknown heading": b"Kurs 12 Herbst\nKennung\n20417\n20533\n20988\n",
    "commas in names": b"20417;Lee, A\n20533;Ng, B\n20988;Oh, C\n",
    "a role beside each": b"20417,Student\n20533,Student\n20988,Student\n",
    "row numbers and mail": b"No.,E-mail,ID\n1,a@x.example,20417\n2,b@x.example,20533\n3,,20988\n",
    "dressed numbers": b'id\n20417.0\n="20533"\n\'20988\n',
    "repeats and gaps": b"id,g\n20417,a\n020417,b\n,c\n#N/A,d\nid,g\n20533,e\n20988,f\n",
    "a workbook": workbook(
        [["Read me"], ["Ask the office"]],
        [
            ["Autumn list"],
            [],
            ["Name", "Matrikelnummer"],
            ["A", 20417],
            ["B", 20533.0],
            ["C", "20988"],
        ],
    ),
}


@pytest.mark.parametrize("saved_as", FILES)
def test_the_ids_are_found_however_the_roster_was_saved(saved_as):
    assert read_roster("roster", FILES[saved_as])[0].ids == IDS


def test_every_row_left_out_is_listed_with_its_reason():
    column = read_roster("r.csv", b"Class list\nid,g\nab1,a\nAB1,b\n,c\n1.23457E+11,d\n")[0]
    assert column.ids == ["ab1"]
    assert [(each.row, each.reason[:24]) for each in column.left_out] == [
        (1, "it is above the heading"),
        (4, "it repeats row 3"),
        (5, "it has no id"),
        (6, "a spreadsheet has rounde"),
    ]


def test_a_workbooks_leading_zeros_are_read_as_it_shows_them():
    book, saved = load_workbook(io.BytesIO(workbook([["id"], [417]]))), io.BytesIO()
    book.active["A2"].number_format = "000000"
    book.save(saved)
    assert read_roster("r.xlsx", saved.getvalue())[0].ids == ["000417"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (b",,\n", "holds no ids"),
        (b"Student ID\n", "holds no ids"),
        (b"id\n1.2E+11\n", "row 2.*has rounded it"),
        (b"\xd0\xcf\x11\xe0", "an old or a locked workbook"),
        (workbook([["id"], [1]])[:200], "cannot be read"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is not text"),
        (b"x\n" * 10_100, "more than 10,000 rows"),
    ],
    ids=range(8),
)
def test_a_file_that_is_no_roster_is_refused_with_the_cause(content, cause):
    with pytest.raises(BadFile, match=f"^r.csv .*{cause}"):
        read_roster("r.csv", content)


def test_a_table_with_a_known_header_is_found_on_any_sheet():
    content = workbook([["Notes"]], [["Title"], ["Run", "Completed"], [7.0, True]])
    (row,) = parse_rows("runs.xlsx", content, ["run", "completed"])
    assert (row.number, row.text("run"), row.truth("completed")) == (3, "7", True)


def with_ids_in_column(number):
    return "\n".join("a," * (number - 1) + each + "," * 300 for each in ["ID", *IDS]).encode()


def test_a_roster_is_read_up_to_its_last_allowed_column_and_refused_past_it():
    assert read_roster("wide.csv", with_ids_in_column(200))[0].ids == IDS
    with pytest.raises(BadFile, match=r"wide\.csv, row 1: it has more than 200 columns"):
        read_roster("wide.csv", with_ids_in_column(201))


def test_a_workbook_is_read_up_to_its_last_allowed_column_and_refused_past_it():
    def rows_with_seed_in_column(number):
        gap = [None] * (number - 2)
        content = workbook([["run", *gap, "seed", " "], ["r1", *gap, 7]])
        return list(parse_rows("wide.xlsx", content, ["run"]))

    assert rows_with_seed_in_column(500)[0].text("seed") == "7"
    with pytest.raises(BadFile, match=r"wide\.xlsx, row 1: it has more than 500 columns"):
        rows_with_seed_in_column(501)
