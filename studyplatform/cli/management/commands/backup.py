from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from studyplatform.cli.management.base import PlatformCommand
from studyplatform.server.backups.services import back_up


class Command(PlatformCommand):
    help = "Write the whole installation to one new file. People can go on playing meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--without-identity-key", action="store_true", help="if you keep that key elsewhere"
        )

    def handle(self, *args: Any, file: Path, without_identity_key: bool, **options: Any) -> None:
        manifest = back_up(file, with_identity_key=not without_identity_key)
        self.stdout.write(str(file))
        if manifest.identity_key:
            self.remark("It holds personal data and the identity key, unencrypted. Keep it safe.")
        else:
            self.remark("It holds personal data, but not the identity key, which a restore needs.")
