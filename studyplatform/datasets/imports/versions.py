"""Finds the version that a file means when it gives only a game's name, as in `kelm`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from studyplatform.datasets.imports.incoming import Offer, OfferedRun, Question
from studyplatform.engine.contract import MAX_LEVELS
from studyplatform.engine.folders import game_name
from studyplatform.studies.models import Study


def resolve_names(offer: Offer, study: Study | None, chosen: Sequence[str]) -> None:
    """Renames the offer's games, or adds a question. `chosen` has the ids that the user gave."""
    answers = {game_name(game): offer.spelling_of(game) for game in chosen}
    known = _level_counts(offer, study)
    unversioned = defaultdict(list)
    for offered in offer.runs:
        if "-" not in (game := offered.run.game_identifier) and game not in offer.installed:
            unversioned[game].append(offered)
    meant = {}
    for name, runs in unversioned.items():
        versions = sorted(game for game in known if "-" in game and game_name(game) == name.lower())
        fitting = [game for game in versions if all(_fits(run, known[game]) for run in runs)]
        if answer := answers.get(name.lower()):
            meant[name] = answer
            if answer in versions and answer not in fitting:
                offer.problems.append(str(Question(name=name, versions=[], others=[answer])))
        elif len(fitting) == 1:
            meant[name] = fitting[0]
            offer.note("Taken as the one version that fits", f"{name} as {fitting[0]}")
        elif versions:
            others = [game for game in versions if game not in fitting]
            offer.questions.append(Question(name=name, versions=fitting, others=others))
    offer.runs = [_renamed(offered, meant) for offered in offer.runs]
    offer.listed_games = {
        (meant.get(game, game), seed): count for (game, seed), count in offer.listed_games.items()
    }


def _level_counts(offer: Offer, study: Study | None) -> dict[str, int]:
    """Of every game that is installed, in the study or in the files: 0 if it is not known."""
    known = {offered.run.game_identifier: 0 for offered in offer.runs}
    if study:
        known |= dict.fromkeys(study.runs.values_list("game_identifier", flat=True).distinct(), 0)
        stated = study.imported_games.order_by("level_count")
        known |= dict(stated.values_list("game_identifier", "level_count"))
    known |= {game: count for (game, _), count in offer.level_counts.items()}
    return known | dict(offer.installed)


def _fits(offered: OfferedRun, level_count: int) -> bool:
    if level_count and offered.known_level_count:
        return level_count == offered.known_level_count
    return len(offered.run.levels) <= (level_count or MAX_LEVELS)


def _renamed(offered: OfferedRun, meant: dict[str, str]) -> OfferedRun:
    game = meant.get(offered.run.game_identifier)
    return replace(offered, run=replace(offered.run, game_identifier=game)) if game else offered
