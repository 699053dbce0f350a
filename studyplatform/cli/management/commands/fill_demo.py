from functools import partial
from typing import Any

from django.core.management import call_command
from django.core.management.base import CommandError

from studyplatform.bots.remote import ApiFailure
from studyplatform.cli.management.base import PlatformCommand
from studyplatform.demo import agents, showcase, task_study
from studyplatform.server.serving import any_server
from studyplatform.studies.models import Study

_AT_ONCE = 12  # few, so that the server stays quick for the person who is trying it


class Command(PlatformCommand):
    help = "Play what the demo's simulated study still lacks. `demo` does this by itself."
    mistakes = (ApiFailure,)

    def handle(self, *args: Any, **options: Any) -> None:
        study = Study.objects.filter(slug=showcase.SLUG).first()
        if study is None:
            raise CommandError("There is no demo here. `studyplatform demo` makes one.")
        showcase.fill(study, partial(self._simulate, showcase.SLUG))
        if solvers := task_study.solvers_due():
            self._simulate(task_study.SLUG, task_study.COHORT, solvers)
        if agents.plans_due(study):
            with any_server() as url:
                agents.fill(study, url)
        self.stdout.write("The simulated study has nothing more to play.")

    def _simulate(self, slug: str, cohort: str, participants: int) -> None:
        options = [f"--participants={participants}", f"--cohort={cohort}", f"--at-once={_AT_ONCE}"]
        call_command("simulate", slug, *options, "--quiet")
