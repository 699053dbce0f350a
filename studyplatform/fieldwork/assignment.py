"""Chooses a participant's next game."""

import random
from collections import Counter

from studyplatform.play.models import Purpose, Run, Verdict
from studyplatform.play.queries import games_seen_by, games_shown_in_browsers_of
from studyplatform.studies.models import Participant, ProtocolGame


def choose_game(participant: Participant) -> ProtocolGame:
    """A game new to the person, then new to their browser, then with the fewest first runs."""
    played = set(participant.runs.values_list("game_name", flat=True))
    pool = participant.protocol.pool.select_related("game_version__game")
    left = [
        entry
        for entry in pool.defer("game_version__source")
        if entry.game_version.game.name not in played
    ]
    seen = games_seen_by(participant.person)
    shown = games_shown_in_browsers_of(participant.person)
    first_runs = Counter(
        Run.objects.filter(
            study_id=participant.study_id,
            simulated=participant.simulated,
            purpose=Purpose.STUDY,
            verdict=Verdict.FIRST,
        ).values_list("game_name", flat=True)
    )

    def preference(entry: ProtocolGame) -> tuple[bool, bool, int, float]:
        name = entry.game_version.game.name
        return name in seen, name in shown, first_runs[name], random.random()

    return min(left, key=preference)
