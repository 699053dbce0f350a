"""Chooses a participant's next game."""

import random
from collections import Counter

from django.db import transaction

from studyplatform.fieldwork.tallies import first_run_counts
from studyplatform.play.models import Purpose
from studyplatform.play.queries import games_seen_by, games_shown_in_browsers_of
from studyplatform.studies.models import Participant, ProtocolGame
from studyplatform.studies.services.locks import lock_assignment


@transaction.atomic
def choose_game(participant: Participant) -> ProtocolGame:
    """The next game. Start its run in the same transaction, so that the next choice counts it.

    Of the games newest to the person, those that most lack first runs are the ones that they
    should play. Of these, the one that has least often come at this position is played now.
    """
    protocol = participant.protocol
    played = list(
        participant.runs.filter(purpose=Purpose.STUDY).values_list("game_name", flat=True)
    )
    candidates = _newest_to(participant, played)

    lock_assignment(participant.study_id)  # or a crowd that starts together all get one game
    in_all, at_position = Counter[str](), Counter[str]()
    for game, position, count in first_run_counts(protocol, simulated=participant.simulated):
        in_all[game] += count
        at_position[game] += count if position == len(played) + 1 else 0

    def runs_of(entry: ProtocolGame) -> tuple[int, int]:
        return in_all[entry.game_version.identifier], at_position[entry.game_version.identifier]

    random.shuffle(candidates)  # to break ties
    games_to_go = max(1, protocol.games_per_person - len(played))
    neediest = sorted(candidates, key=runs_of)[:games_to_go]
    return min(neediest, key=lambda entry: runs_of(entry)[1])


def _newest_to(participant: Participant, played: list[str]) -> list[ProtocolGame]:
    """The games not played in this study, then not seen anywhere, then new to their browser."""
    seen = games_seen_by(participant.person)
    shown = games_shown_in_browsers_of(participant.person)

    def familiarity(entry: ProtocolGame) -> tuple[bool, bool, bool]:
        name = entry.game_version.game.name
        return name in played, name in seen, name in shown

    entries = participant.protocol.pool.select_related("game_version__game")
    pool = list(entries.defer("game_version__source").order_by("pk"))
    least = min(map(familiarity, pool))
    return [entry for entry in pool if familiarity(entry) == least]
