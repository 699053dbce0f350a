from typing import Any

from django.core.management.base import CommandParser

from studyplatform.cli.management.base import PlatformCommand
from studyplatform.studies.queries import find_study
from studyplatform.studies.services.loading import describe
from studyplatform.studies.study_file import write_study


class Command(PlatformCommand):
    help = "Print a study's protocol and cohorts as TOML. `load_study` reads it back."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        study = find_study(slug)
        self.stdout.write(write_study(describe(study)))
        if study.draft is not None and study.protocols.exists():
            self.remark("This is the draft, with changes that are not published yet.")
