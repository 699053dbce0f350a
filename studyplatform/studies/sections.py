"""What holds for a protocol's sections together, whichever kinds of environment they are for."""

import math

from studyplatform.accounts.models import Staff
from studyplatform.catalog.kinds import all_kinds
from studyplatform.studies.models import Study
from studyplatform.studies.spec.mistakes import Mistake
from studyplatform.studies.spec.protocol import ProtocolSpec


def with_exact_ids(
    spec: ProtocolSpec, study: Study | None = None, staff: Staff | None = None
) -> ProtocolSpec:
    for kind in all_kinds():
        spec = kind.pinned(spec, study, staff)
    return spec


def section_mistakes(
    spec: ProtocolSpec, study: Study | None = None, staff: Staff | None = None
) -> list[Mistake]:
    return [
        mistake
        for kind in all_kinds()
        for mistake in kind.mistakes(kind.settings_in(spec), study, staff)
    ]


def content_mistakes(spec: ProtocolSpec) -> list[Mistake]:
    """Why it cannot be frozen. It needs something to play, of one kind or of several."""
    mistakes = section_mistakes(spec)
    if mistakes or any(kind.pool_size(kind.settings_in(spec)) for kind in all_kinds()):
        return mistakes
    return [Mistake(("games", "pool"), "Choose at least one game, or a set of tasks.")]


def minutes_allowed(spec: ProtocolSpec) -> tuple[int, bool]:
    """One person's time limits added up, and whether everything that they play has a hard one.

    A soft limit stands in where there is no hard one. Practice has no limit, and is left out.
    """
    blocks = []
    for kind in all_kinds():
        block = kind.settings_in(spec)
        if size := kind.pool_size(block):
            blocks.append((block, block.per_person or size))
    total = sum(count * (block.hard_minutes or block.soft_minutes or 0) for block, count in blocks)
    is_capped = total > 0 and all(block.hard_minutes for block, _ in blocks)
    return math.ceil(round(total, 6)), is_capped
