from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from studyplatform.agents.offline import baselines
from studyplatform.agents.offline.files import Card, card_among, files_in, recorded_plays, run_of
from studyplatform.agents.offline.sheet import NO_BASELINE, Baselines, score_runs
from studyplatform.cli.management.base import PlatformCommand
from studyplatform.cli.management.sheets import sheet_as_json, sheet_as_text
from studyplatform.scoring.scores import ScoreRule
from studyplatform.server.database import prepare_database


class Command(PlatformCommand):
    help = "Recompute a scorecard, or score recordings. It needs no server, and stores nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "paths",
            nargs="+",
            type=Path,
            metavar="FILE",
            help="a scorecard's JSON; or recordings, and folders or zips of them",
        )
        parser.add_argument(
            "--rule",
            type=str.lower,
            choices=[rule.value for rule in ScoreRule],
            default=ScoreRule.RHAE.value,
            help="default: %(default)s, the official rule",
        )
        source = parser.add_mutually_exclusive_group()
        source.add_argument(
            "--baselines",
            metavar="SLUG[/NAME]",
            help="a study's current baselines, or one of its releases; default: the scorecard's "
            "own, or for recordings those of the games that were added here",
        )
        source.add_argument(
            "--games", type=Path, metavar="DIR", help="the baselines in a folder of games"
        )
        parser.add_argument("--format", choices=["table", "json"], default="table")

    def handle(self, *args: Any, paths: list[Path], rule: str, **options: Any) -> None:
        with files_in(paths) as sources:
            card = card_among(sources)
            source = _baselines(card, options["baselines"], options["games"])
            plays = recorded_plays(sources, self.remark)
            runs = card.runs if card else [run_of(play) for _, play in plays]
        sheet = score_runs(runs, ScoreRule(rule), source)
        if options["format"] == "json":
            self.stdout.write(sheet_as_json(sheet, stated_score=card.score if card else None))
        else:
            self.stdout.write(sheet_as_text(sheet))
        if sheet.noted(NO_BASELINE):
            self.remark(
                "A game is scored only with a baseline for every level of that version. "
                "--baselines or --games names others."
            )
        if card and card.score is not None and sheet.scores and source.are_the_cards:
            self.remark(f"The scorecard states {card.score:.2f}: {_origin_of_score(card, rule)}.")


def _origin_of_score(card: Card, rule: str) -> str:
    agreeing = card.rules_that_agree()
    under = rule if rule in agreeing else " or ".join(agreeing) or "none of the rules"
    return f"its score under {under}"


def _baselines(card: Card | None, study: str | None, folder: Path | None) -> Baselines:
    if folder:
        return baselines.of_folder(folder)
    if card and study is None:
        return card.baselines
    prepare_database(may_migrate=settings.EMBEDDED_DATABASE)
    return baselines.of_catalogue() if study is None else baselines.of_study(study)
