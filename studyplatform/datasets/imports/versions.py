"""Finds the version that a file means when it gives only a game's name, as in `kelm`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from studyplatform.datasets.imports.incoming import Incoming, IncomingRun, VersionQuestion
from studyplatform.engine.contract import MAX_LEVELS
from studyplatform.engine.folders import game_name
from studyplatform.studies.models import Study


def resolve_names(incoming: Incoming, study: Study | None, chosen: Sequence[str]) -> None:
    """Renames the incoming games, or adds a question. `chosen` has the ids that the user gave."""
    answers = {game_name(game): incoming.spelling_of(game) for game in chosen}
    known = _level_counts(incoming, study)
    unversioned = defaultdict(list)
    for incoming_run in incoming.runs:
        if "-" not in (game := incoming_run.run.game_identifier) and game not in incoming.installed:
            unversioned[game].append(incoming_run)
    meant = {}
    for name, runs in unversioned.items():
        versions = sorted(game for game in known if "-" in game and game_name(game) == name.lower())
        fitting = [game for game in versions if all(_fits(run, known[game]) for run in runs)]
        if answer := answers.get(name.lower()):
            meant[name] = answer
            if answer in versions and answer not in fitting:
                incoming.problems.append(
                    str(VersionQuestion(name=name, versions=[], others=[answer]))
                )
        elif len(fitting) == 1:
            meant[name] = fitting[0]
            incoming.note("Taken as the one version that fits", f"{name} as {fitting[0]}")
        elif versions:
            others = [game for game in versions if game not in fitting]
            incoming.questions.append(VersionQuestion(name=name, versions=fitting, others=others))
    incoming.runs = [_renamed(incoming_run, meant) for incoming_run in incoming.runs]
    incoming.listed_games = {
        (meant.get(game, game), seed): count
        for (game, seed), count in incoming.listed_games.items()
    }


def _level_counts(incoming: Incoming, study: Study | None) -> dict[str, int]:
    """Of every game that is installed, in the study or in the files: 0 if it is not known."""
    known = {incoming_run.run.game_identifier: 0 for incoming_run in incoming.runs}
    if study:
        known |= dict.fromkeys(study.runs.values_list("game_identifier", flat=True).distinct(), 0)
        stated = study.imported_games.order_by("level_count")
        known |= dict(stated.values_list("game_identifier", "level_count"))
    known |= {game: count for (game, _), count in incoming.level_counts.items()}
    return known | dict(incoming.installed)


def _fits(incoming_run: IncomingRun, level_count: int) -> bool:
    if level_count and incoming_run.known_level_count:
        return level_count == incoming_run.known_level_count
    return len(incoming_run.run.levels) <= (level_count or MAX_LEVELS)


def _renamed(incoming_run: IncomingRun, meant: dict[str, str]) -> IncomingRun:
    game = meant.get(incoming_run.run.game_identifier)
    return (
        replace(incoming_run, run=replace(incoming_run.run, game_identifier=game))
        if game
        else incoming_run
    )
