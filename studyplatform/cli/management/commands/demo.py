from django.conf import settings
from django.core.management.base import CommandParser
from django.urls import reverse

from studyplatform.cli.management.commands import serve
from studyplatform.demo.studies import USERNAME, prepare_demo
from studyplatform.server.serving import Address
from studyplatform.server.supervisor import Supervisor
from studyplatform.studies.exits import cohort_link


class Command(serve.Command):
    help = "Serve a ready study, with a staff account. Running it again keeps the data."

    def add_role_argument(self, parser: CommandParser) -> None:
        """The demo needs every role."""

    def prepare(self, address: Address) -> dict[str, object]:
        self.remark("Preparing the demo…")
        demo = prepare_demo()
        self._needs_filling = demo.needs_filling
        link, task_link = (
            cohort_link(cohort, address.url) if cohort else "(the study has no cohort)"
            for cohort in (demo.cohort, demo.task_cohort)
        )
        return {
            "Participant link": link,
            "Static tasks": task_link,
            "Arcade": address.url + reverse("portal:arcade"),
            "Staff site": address.url + reverse("console:studies"),
            "Username": USERNAME,
            "Password": demo.password or f"(your own; `studyplatform changepassword {USERNAME}`)",
            "Data folder": settings.HOME,
        }

    def start_one_offs(self, supervisor: Supervisor) -> None:
        if self._needs_filling:
            self.remark("The simulated study on the staff site fills in over the next few minutes.")
            supervisor.run_once("simulation", ["studyplatform", "fill_demo"])
