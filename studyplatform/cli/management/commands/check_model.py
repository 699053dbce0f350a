import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from studyplatform.bots.world_model import (
    BadModel,
    ModelCheck,
    ModelMismatch,
    model_in,
    write_pictures,
)
from studyplatform.cli.management.base import PlatformCommand
from studyplatform.engine.contract import action_name
from studyplatform.engine.folders import game_name
from studyplatform.scoring.recordings import files_in, recorded_plays


class Command(PlatformCommand):
    help = (
        "Test a world model against every recorded transition. It runs the model's code on this "
        "computer, with your rights. The exit status is 1 on a mismatch."
    )
    mistakes = (BadModel,)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "model",
            type=Path,
            metavar="MODEL.py",
            help="defines a class Model(frame, level), whose predict(frame, action) returns the "
            "next frame, or a pair of it and LEVEL_COMPLETED or GAME_OVER",
        )
        parser.add_argument(
            "paths", nargs="+", type=Path, metavar="RECORDING", help="or a folder or a zip of them"
        )
        parser.add_argument("--game", help="only this game's recordings, by its name or id")
        parser.add_argument(
            "--out",
            type=Path,
            default=Path("mismatch"),
            metavar="DIR",
            help="for the pictures of the first mismatch (default: %(default)s)",
        )
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def handle(self, *args: Any, model: Path, paths: list[Path], **options: Any) -> None:
        check = self._check(model, paths, options["game"])
        mismatch = check.first_mismatch
        report = _totals(check) | {"first_mismatch": mismatch and _shown(mismatch, options["out"])}
        as_json = options["format"] == "json"
        self.stdout.write(json.dumps(report, indent=2) if as_json else _as_text(report))
        if mismatch:
            raise CommandError("The model does not match the recordings.")

    def _check(self, model: Path, paths: list[Path], wanted: str | None) -> ModelCheck:
        games = set()
        with files_in(paths) as sources, model_in(model) as model_class:
            check = ModelCheck(model_class)
            for file, play in recorded_plays(sources, self.remark):
                games.add(game := play.opening.game_id)
                if not wanted or wanted.lower() in (game.lower(), game_name(game)):
                    if play.has_unknown_actions:
                        raise CommandError(
                            f"{file} does not say which actions were taken, so no model can "
                            "be checked against it."
                        )
                    check.add(file, play)
        if not check.checked:
            raise CommandError(
                f"Nothing was checked: no action{f' in {wanted}' if wanted else ''} has frames "
                f"before and after it. The recordings are of {', '.join(sorted(games))}."
            )
        return check


def _totals(check: ModelCheck) -> dict[str, Any]:
    return {
        "transitions": check.checked,
        "matched": check.matched,
        "without_frames": check.without_frames,
        "share_unpredicted": check.unknown_cells / check.cells if check.cells else 0.0,
        "levels": [
            {"game": game, "level": level, "transitions": tally.total(), "matched": tally[True]}
            for (game, level), tally in sorted(check.levels.items())
        ],
    }


def _shown(mismatch: ModelMismatch, folder: Path) -> dict[str, Any]:
    try:
        pictures = write_pictures(mismatch, folder)
    except OSError as error:
        raise CommandError(
            f"The model does not match, and {folder} cannot take the pictures: {error.strerror}. "
            "Choose another --out."
        ) from error
    at = mismatch.transition
    click = "".join(f" {name}={value}" for name, value in at.action.data.items())
    return {
        "file": at.file,
        "line": at.line,
        "game": at.game,
        "level": at.level,
        "number": at.number,
        "action": action_name(at.action) + click,
        "cause": mismatch.cause,
        "pictures": [str(path) for path in pictures],
    }


def _as_text(report: dict[str, Any]) -> str:
    lines = [
        "{game}, level {level}: {matched:,} of {transitions:,}".format_map(level)
        for level in report["levels"]
    ]
    lines.append("Transitions that match: {matched:,} of {transitions:,}.".format_map(report))
    if report["without_frames"]:
        lines.append(f"Not checked, for want of a frame: {report['without_frames']:,}.")
    if report["share_unpredicted"]:
        lines.append(f"Cells left unpredicted: {report['share_unpredicted']:.2%}.")
    if mismatch := report["first_mismatch"]:
        place = "{file}, line {line}: level {level}, action {number} ({action})"
        lines += [
            f"\nFirst mismatch, in {place.format_map(mismatch)}",
            mismatch["cause"],
            f"Pictures: {', '.join(mismatch['pictures'])}",
        ]
    return "\n".join(lines)
