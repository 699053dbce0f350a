from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from studyplatform.cli.management.base import PlatformCommand
from studyplatform.kinds.tasks.sets import BUNDLED_SET, add_bundled_tasks, add_tasks


class Command(PlatformCommand):
    help = "Add static tasks to a set: all of them, or none. Prints the id of each new one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "paths",
            metavar="PATH",
            nargs="*",
            type=Path,
            help="a task file, a folder, a zip, or Kaggle's challenges and solutions",
        )
        parser.add_argument("--set", metavar="NAME", dest="name", help="made if it is new")
        parser.add_argument(
            "--held-out", action="store_true", help="the set's tasks are not to be published"
        )
        parser.add_argument(
            "--bundled",
            action="store_true",
            help=f"instead, add the platform's own tasks as the set {BUNDLED_SET}",
        )

    def handle(self, *args: Any, paths: list[Path], name: str | None, **options: Any) -> None:
        held_out, bundled = options["held_out"], options["bundled"]
        if bundled and (paths or name or held_out):
            raise CommandError("Pass --bundled by itself.")
        if not (bundled or (paths and name)):
            raise CommandError("Name the tasks and their set: add_tasks PATH... --set NAME")
        try:
            if name:
                added = add_tasks(map(Path, paths), name, held_out=held_out, actor=None)
            else:
                added = add_bundled_tasks()
        except ValidationError as error:
            raise CommandError("\n".join(["Nothing was added.", *error.messages])) from None
        for task_id in added.new:
            self.stdout.write(task_id)
        for remark in (*added.remarks, added.summary):
            self.remark(remark)
