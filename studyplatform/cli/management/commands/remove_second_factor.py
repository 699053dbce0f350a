from typing import Any

from django.core.management.base import CommandError, CommandParser

from studyplatform.accounts import second_factor, sign_in
from studyplatform.cli.management.base import PlatformCommand


class Command(PlatformCommand):
    help = "Turn off two-factor sign-in for an account that has lost its phone and its codes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        staff = sign_in.find_account(username)
        if staff is None:
            raise CommandError(f"There is no account {username!r}.")
        second_factor.turn_off(staff, actor=None)
        self.remark(f"{staff} now signs in with the password alone.")
