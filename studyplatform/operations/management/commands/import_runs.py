from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from studyplatform.analysis.imports.services import import_runs
from studyplatform.analysis.imports.spreadsheet import BadFile
from studyplatform.operations.management.base import PlatformCommand


class Command(PlatformCommand):
    help = (
        "Load level counts that were collected elsewhere. "
        "The files are CSV with the columns run, game, level, actions and completed."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
        parser.add_argument("--study", metavar="SLUG", required=True, help="created if need be")

    def handle(self, *args: Any, files: list[Path], study: str, **options: Any) -> None:
        try:
            summary = import_runs(files, study)
        except BadFile as error:
            raise CommandError(f"{error}. Nothing was imported.") from error
        self.stdout.write(
            f"Runs added to {study}: {summary.added}. Already there: {summary.already_there}."
        )
        if summary.rows_left_out:
            self.remark(f"Rows left out because in_baseline is false: {summary.rows_left_out}.")
