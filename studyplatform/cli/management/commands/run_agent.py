import os
import re
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from pydantic import ValidationError

from studyplatform.bots.remote import AGENTS, DEFAULT_ACTIONS, AgentPlan, ApiFailure, run_agent
from studyplatform.cli.management.base import PlatformCommand, whole_number
from studyplatform.cli.management.scorecards import card_as_json, card_as_text
from studyplatform.scoring.baseline_sources import score_runs
from studyplatform.scoring.cards import NoPopulation
from studyplatform.scoring.population_report import PopulationReport
from studyplatform.scoring.scorecard_files import ScorecardFile
from studyplatform.scoring.scores import ScoreRule


def _label(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([A-Za-z][\w-]{0,39})[:=]\s*(\S.*)", text.strip())):
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return match[1].lower(), match[2]


def _population(answer: Any, card: ScorecardFile) -> PopulationReport:
    try:
        return PopulationReport.model_validate(answer)
    except ValidationError:  # also if there was no answer
        why = "the server gave none" if card.release else NoPopulation.NO_RUNS
        return PopulationReport(population_note=why)


class Command(PlatformCommand):
    help = "Play a reference agent through the API, and print its result. It needs no database."
    mistakes = (ApiFailure,)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent", choices=list(AGENTS))
        for flag, variable in (("--url", "ARC_BASE_URL"), ("--key", "ARC_API_KEY")):
            given = os.environ.get(variable)
            parser.add_argument(flag, default=given, required=not given, help=f"or set {variable}")
        parser.add_argument(
            "--game", action="append", default=[], help="can be repeated; default: all of the key's"
        )
        parser.add_argument(
            "--actions",
            type=whole_number(1),
            default=DEFAULT_ACTIONS,
            metavar="N",
            help="the most for each game (default: %(default)s)",
        )
        parser.add_argument("--seed", type=whole_number(0), default=0, help="of the agent's chance")
        parser.add_argument(
            "--competition", action="store_true", help="open the kind of card that is ranked"
        )
        parser.add_argument(
            "--release", default="", metavar="SLUG[/NAME]", help="pin the card to this release"
        )
        parser.add_argument(
            "--label",
            type=_label,
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="besides model, effort and seed; can be repeated",
        )
        parser.add_argument("--record", type=Path, metavar="DIR", help="write recordings there")
        parser.add_argument("--format", choices=["table", "json"], default="table")

    def handle(self, *args: Any, agent: str, url: str, key: str, **options: Any) -> None:
        plan = AgentPlan(
            agent,
            actions=options["actions"],
            seed=options["seed"],
            games=options["game"],
            competition=options["competition"],
            release=options["release"],
            more_labels=dict(options["label"]),
            record_in=options["record"],
        )
        result = run_agent(plan, url, key.strip(), self.remark)
        card = ScorecardFile.read(result.card, "The server’s answer")
        rule, source = ScoreRule.RHAE, card.baselines
        scored = score_runs(card.runs, rule, source)
        population = _population(result.population, card)
        printed = scored, population, rule, source.name
        if options["format"] == "json":
            self.stdout.write(card_as_json(*printed, card_id=card.card_id))
        else:
            self.stdout.write(f"{card_as_text(*printed)}\nScorecard: {card.card_id}")
        if not card.release:
            self.remark("For a population score, pin the scorecard to a release with --release.")
        if result.was_stopped:
            raise CommandError(
                "Stopped early. The scorecard is closed, and not ranked.", returncode=130
            )
