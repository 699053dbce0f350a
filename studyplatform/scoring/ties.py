"""Which of many population scores cannot be told apart."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from studyplatform.scoring.estimates import Ints
from studyplatform.scoring.population import PopulationScore

_STORED = np.dtype("<f4")
_TAIL = 2.5  # per cent, at each end of an interval


def packed_draws(score: PopulationScore) -> bytes:
    return score.draws.astype(_STORED).tobytes()


def unpacked_draws(packed: bytes | memoryview) -> NDArray[np.float32]:
    return np.frombuffer(packed, _STORED)


class Rivals:
    """Scores on shared draws. Two are tied if `interval_of_lead_over` holds 0.

    Asking that of each pair would take seconds for one page of a long leaderboard.
    """

    def __init__(self, scores: Sequence[float], draws: Sequence[bytes]) -> None:
        self._scores = np.array(scores, _STORED)
        self._draws = unpacked_draws(b"".join(draws)).reshape(len(scores), -1)
        self._least, self._most = self._draws.min(axis=1), self._draws.max(axis=1)

    def tied_with(self, place: int) -> Ints:
        """The places of the others, in order."""
        own = self._draws[place]
        near = np.flatnonzero((self._least <= own.max()) & (self._most >= own.min()))
        near = near[near != place]
        leads = self._draws[near] - own
        leads *= np.sign(self._scores[near] - self._scores[place])[:, np.newaxis]
        # Counting the draws that undo a lead settles all but those at the interval's very end.
        undone, edge = np.count_nonzero(leads <= 0, axis=1), int(_TAIL / 100 * (len(own) - 1)) + 1
        is_tied = undone > edge
        is_tied[undone == edge] = np.percentile(leads[undone == edge], _TAIL, axis=1) <= 0
        return np.extract(is_tied, near)
