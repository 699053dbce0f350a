"""Where an agent or a model's submission stands on a study's scale, as it is written."""

from dataclasses import dataclass
from typing import Any

from studyplatform.results.formats import chance, signed, span
from studyplatform.scoring.abilities import Placement


@dataclass(frozen=True)
class Placed:
    name: str
    placement: Placement
    address: str = ""  # of its own page

    @property
    def ability(self) -> str:
        return signed(self.placement.ability.value)

    @property
    def ability_span(self) -> str:
        return span(self.placement.ability, signed)

    @property
    def share_below(self) -> str:
        return _share(self.placement.percentile.value)

    @property
    def share_span(self) -> str:
        return span(self.placement.percentile, _share)

    def as_document(self) -> dict[str, Any]:
        placement = self.placement
        return placement.model_dump(mode="json") | {
            "ability": placement.ability._asdict(),
            "percentile": placement.percentile._asdict(),
        }


def _share(percentile: float) -> str:
    return chance(percentile / 100)
