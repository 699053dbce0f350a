from typing import Any

from studyplatform.cli.management.commands import serve
from studyplatform.server.database import prepare_database


class Command(serve.Command):
    help = "The same as `serve`. Django's own development server has no sockets and no jobs."

    def handle(self, *args: Any, **options: Any) -> None:
        prepare_database(may_migrate=True)
        super().handle(*args, **options)
