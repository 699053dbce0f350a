import hashlib
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from studyplatform.catalog.kinds import Bonus, Kind
from studyplatform.catalog.models import Game, GameVersion
from studyplatform.engine.contract import Action
from studyplatform.portal.sockets.incoming import ActionMessage
from studyplatform.studies.models import ProtocolGame
from studyplatform.studies.spec.protocol import Block
from studyplatform.studies.spec.values import Money
from tests.third_kind.environment import TURN


class Dials(Block):
    marks: tuple[Annotated[int, Field(ge=1, le=9)], ...] = ()
    bonus: Money = Decimal(0)


class Turn(ActionMessage):
    type: Literal["turn"]
    by: Annotated[int, Field(ge=1, le=3)]

    def as_move(self):
        return self._move(Action(TURN, {"by": self.by}))


class DialKind(Kind[Dials]):
    name = "dial"
    noun = "dial"
    adapter = "tests.third_kind.environment.Dial"
    engine_version = "dials 1"
    message = "tests.third_kind.kind.Turn"
    section = "dials"
    settings = Dials
    data = "tests.third_kind.data.DialData"

    def pool_size(self, settings):
        return len(set(settings.marks))

    def pool(self, settings):
        return [ProtocolGame(game_version=self._version(mark)) for mark in set(settings.marks)]

    def bonuses(self, spec):
        return [Bonus(self.settings_in(spec).bonus, "%(amount)s for each mark that you find.")]

    def _version(self, mark):
        fields = {
            "game": Game.objects.get_or_create(name=f"dial{mark}")[0],
            "kind": self.name,
            "source": str(mark),
            "content_hash": hashlib.sha256(str(mark).encode()).hexdigest(),
            "fps": 1,
            "level_count": 1,
            "available_actions": [TURN],
        }
        return GameVersion.objects.get_or_create(identifier=f"dial{mark}-1", defaults=fields)[0]
