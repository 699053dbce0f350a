"""A card's answers, with what the official specification adds to the toolkit's shapes."""

from studyplatform.agents.models import Scorecard
from studyplatform.agents.queries import last_update_of
from studyplatform.api.card_bodies import CardReport, GameReport
from studyplatform.api.scorecards import score_card, tally_card


def report_card(card: Scorecard, game_id: str | None = None) -> CardReport:
    return CardReport(
        **dict(score_card(card, game_id)),
        open_at=card.opened_at,
        last_update=last_update_of(card),
        published_at=card.closed_at,
    )


def report_game(card: Scorecard, game_id: str) -> GameReport:
    return GameReport(**dict(report_card(card, game_id)) | dict(tally_card(card, game_id)))
