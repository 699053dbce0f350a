from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from studyplatform.cli.management.base import PlatformCommand
from studyplatform.server.backups.erasures import (
    PrivacyRequest,
    apply_erasures,
    list_erasures,
    read_erasures,
)
from studyplatform.server.backups.services import require_contents


class Command(PlatformCommand):
    help = "List erasures and withdrawals, or apply such a list after a restore."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--apply", type=Path, metavar="FILE", help="a list printed earlier")

    def handle(self, *args: Any, apply: Path | None, **options: Any) -> None:
        if apply is None:
            require_contents()
            self.stdout.write(list_erasures().model_dump_json(indent=2))
            return
        done = apply_erasures(read_erasures(apply))
        self.stdout.write(
            f"Erased: {done[PrivacyRequest.ERASE]}. Withdrawn: {done[PrivacyRequest.WITHDRAW]}. "
            f"Taken out of public datasets: {done[PrivacyRequest.KEEP_PRIVATE]}."
        )
