from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from studyplatform.operations.backups.services import restore
from studyplatform.operations.management.base import PlatformCommand


class Command(PlatformCommand):
    help = "Load a backup into an empty installation. It must use the same kind of database."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--new-identity-key", action="store_true", help="restore although that key is lost"
        )

    def handle(self, *args: Any, file: Path, new_identity_key: bool, **options: Any) -> None:
        manifest = restore(file, new_identity_key=new_identity_key)
        self.stdout.write(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC.")
        self.remark(
            "Whoever was erased or withdrew since then is back. "
            "Before you serve, run `studyplatform erasures --apply FILE`."
        )
