"""Where a guid stands: its newest run, and the last action of that."""

from dataclasses import dataclass

from studyplatform.agents.models import CardRun, Scorecard
from studyplatform.engine.contract import Action
from studyplatform.play.models import LoggedAction


@dataclass(frozen=True, slots=True)
class Place:
    card: Scorecard
    game_id: str
    game_name: str
    run_id: int
    number: int
    action: Action
    state: str
    end_reason: str = ""


def place_of(guid: str) -> Place | None:
    newest = CardRun.objects.filter(guid=guid).select_related("run", "game__card").last()
    if newest is None:
        return None
    run = newest.run
    last = LoggedAction.objects.only("action_id", "data", "state").get(
        run=run, number=run.action_count
    )
    return Place(
        card=newest.game.card,
        game_id=run.game_identifier,
        game_name=run.game_name,
        run_id=run.pk,
        number=run.action_count,
        action=last.action,
        state=last.state,
        end_reason=run.end_reason,
    )
