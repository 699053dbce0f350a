from typing import Any

from studyplatform.operations.database import prepare_database
from studyplatform.operations.management.commands import serve


class Command(serve.Command):
    help = "The same as `serve`. Django's own development server has no sockets and no jobs."

    def handle(self, *args: Any, **options: Any) -> None:
        prepare_database(may_migrate=True)
        super().handle(*args, **options)
