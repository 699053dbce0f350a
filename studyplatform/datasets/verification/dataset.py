"""Verifies an exported dataset. Of the installation, it uses only the games."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from studyplatform.datasets.exports.files import CHECKSUMS
from studyplatform.datasets.exports.tables import TASK_TABLES, tables_for
from studyplatform.datasets.verification.dataset_figures import check_figures
from studyplatform.datasets.verification.dataset_files import Dataset, Unreadable, open_dataset
from studyplatform.datasets.verification.dataset_runs import logged_runs
from studyplatform.datasets.verification.dataset_tables import (
    format_difference,
    read_tables,
    summary_differences,
)
from studyplatform.datasets.verification.dataset_tasks import task_differences
from studyplatform.datasets.verification.report import Report, Track, untracked
from studyplatform.datasets.verification.runs import check_runs
from studyplatform.files.text import open_text

_CHECKSUM_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")
_CHUNK = 2**20


def verify_dataset(path: Path, *, workers: int = 1, track: Track = untracked) -> Report:
    """Checksums come last: they tell only that a file changed, and the other checks tell where."""
    report = Report()
    with open_dataset(path) as dataset:
        with _noting_unreadable(report):
            options, tables = dataset.options(), read_tables(dataset)
            with _noting_unreadable(report):
                check_runs(logged_runs(dataset, options, tables, report, track), report, workers)
            with _noting_unreadable(report):
                report.differences += summary_differences(dataset, tables)
            if any(run.is_task for run in tables.runs):
                with _noting_unreadable(report):
                    report.differences += task_differences(dataset, tables)
            check_figures(dataset, options, tables, report)
        for table in tables_for(with_tasks=any(dataset.has(f"{name}.csv") for name in TASK_TABLES)):
            if table != "actions":  # compared run by run
                with _noting_unreadable(report):
                    report.add(format_difference(dataset, table))
        with _noting_unreadable(report):
            _check_sums(dataset, report, track)
    return report


def _check_sums(dataset: Dataset, report: Report, track: Track) -> None:
    with dataset.open(CHECKSUMS) as file:
        lines = [line.rstrip("\r\n") for line in open_text(file, "strict") if line.strip()]
    if not lines:
        report.differs(CHECKSUMS, "it is empty")
    for number, line in enumerate(track(lines, "Checksums", len(lines)), start=1):
        if not (entry := _CHECKSUM_LINE.fullmatch(line)):
            raise Unreadable(f"{CHECKSUMS}, line {number}", "it is not a checksum and a file")
        stated, name = entry.groups()
        with _noting_unreadable(report), dataset.open(name) as file:
            digest = hashlib.sha256()
            while chunk := file.read(_CHUNK):
                digest.update(chunk)
            report.checked["checksums compared"] += 1
            if digest.hexdigest() != stated:
                report.differs(name, f"it has changed: its checksum is not the one in {CHECKSUMS}")


@contextmanager
def _noting_unreadable(report: Report) -> Iterator[None]:
    """A file that cannot be read is a difference, and stops only the check that needs it."""
    try:
        yield
    except Unreadable as failure:
        if failure.difference not in report.differences:
            report.add(failure.difference)
