from typing import Any

from django.core.management.base import CommandParser

from studyplatform.catalog.queries import find_game_version
from studyplatform.catalog.services import add_practice_game
from studyplatform.cli.management.base import PlatformCommand, whole_number
from studyplatform.cli.management.links import print_links
from studyplatform.studies.queries import public_game_warning
from studyplatform.studies.services.design import create_study
from studyplatform.studies.spec.mistakes import checked
from studyplatform.studies.spec.protocol import ProtocolSpec


class Command(PlatformCommand):
    help = "Create and open a study with the default texts. Prints its participant link."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("games", metavar="GAME", nargs="+", help="a game id, or just its name")
        parser.add_argument("--title", help="for staff; default: the slug")
        parser.add_argument("--games-per-person", type=whole_number(1), help="default: all")
        parser.add_argument(
            "--minutes", type=whole_number(0, 1440), default=30, help="per game; 0 for no limit"
        )
        parser.add_argument("--action-cap", type=whole_number(1), help="per game; default: none")
        parser.add_argument("--seed", type=whole_number(0), default=0)
        parser.add_argument("--no-practice", action="store_true", help="skip the practice game")
        parser.add_argument(
            "--id-parameter", default="", help="the link parameter that holds a recruiter's id"
        )

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        games = {
            "pool": [find_game_version(game).identifier for game in options["games"]],
            "practice": None if options["no_practice"] else add_practice_game().identifier,
            "per_person": options["games_per_person"],
            "hard_minutes": options["minutes"] or None,
            "action_cap": options["action_cap"],
            "seed": options["seed"],
        }
        study = create_study(
            slug=slug,
            title=options["title"] or slug,
            spec=checked(ProtocolSpec, {"games": games}),
            id_parameter=options["id_parameter"],
            actor=None,
        )
        print_links(self, study)
        if warning := public_game_warning(study):
            self.remark(warning)
