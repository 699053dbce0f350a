"""Invitations as a table for a mail merge. A roster's text stays text in both formats."""

import io
from collections.abc import Callable

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell

from studyplatform.analysis.exports.columns import Column, as_csv
from studyplatform.studies.links import invitation_link
from studyplatform.studies.models import Invitation


def _columns(base_url: str) -> list[Column[Invitation]]:
    return [
        Column("number", "Its number in the cohort.", lambda each: each.number),
        Column("id", "As the roster gave it.", lambda each: each.external_id),
        Column("link", "The person's own link.", lambda each: invitation_link(each, base_url)),
        Column("state", "Used or unused.", lambda each: each.state),
    ]


def _csv(invitations: list[Invitation], base_url: str) -> bytes:
    # The mark at its start tells Excel that this is UTF-8.
    return "".join(as_csv(_columns(base_url), invitations)).encode("utf-8-sig")


def _xlsx(invitations: list[Invitation], base_url: str) -> bytes:
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Invitations")
    sheet.column_dimensions["B"].width, sheet.column_dimensions["C"].width = 32, 64

    def as_text(value: object) -> Cell:
        cell = WriteOnlyCell(sheet, str(value))
        cell.data_type = "s"  # else one that starts with = is stored as a formula
        return cell

    columns = _columns(base_url)
    sheet.append([column.name for column in columns])
    for invitation in invitations:
        sheet.append([as_text(column.read(invitation)) for column in columns])
    saved = io.BytesIO()
    workbook.save(saved)
    return saved.getvalue()


FORMATS: dict[str, tuple[str, Callable[[list[Invitation], str], bytes]]] = {
    "csv": ("text/csv; charset=utf-8", _csv),
    "xlsx": ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _xlsx),
}
