"""What a public dataset leaves out, and what that does to its baselines."""

from collections.abc import Iterator
from typing import NamedTuple

from studyplatform.datasets.exports import markdown
from studyplatform.datasets.exports.contents import DatasetContents, amount
from studyplatform.results.models import Baseline
from studyplatform.scoring.baselines import FEWEST_FOR_INTERVAL


class _Pair(NamedTuple):
    whole: Baseline
    public: Baseline | None

    @property
    def public_actions(self) -> float | None:
        return self.public.actions if self.public else None


def effect_on_figures(contents: DatasetContents) -> str:
    has_baselines = contents.reports_baselines or contents.whole_study
    effects = [_effect_on_baselines(contents)] if has_baselines else []
    effects += [data.effect_in_public(contents) for data in contents.extract.kinds]
    return " ".join(filter(None, effects))


def _effect_on_baselines(contents: DatasetContents) -> str:
    pairs = _pairs(contents)
    counted = contents.counted_verdicts.total()
    in_all = sum(game.figures.counted for game in contents.whole_study)
    differing = [pair for pair in pairs if pair.whole.actions != pair.public_actions]
    lost = sum(pair.public_actions is None for pair in differing)
    return (
        f"The public baselines rest on {counted:,} of the study’s "
        f"{amount(in_all, 'counted run')}. They differ from the whole study’s on "
        f"{len(differing):,} of {amount(len(pairs), 'level')}"
        + (f", {lost:,} of which are left with none." if lost else ".")
    )


def public_section(contents: DatasetContents) -> Iterator[str]:
    imported = (
        "Imported runs are included on the word of whoever exported this: no permission is on "
        "record for them."
        if contents.extract.include_imported
        else "Imported runs, since no permission is on record for them."
    )
    games = ", ".join(f"`{game}`" for game in sorted(contents.hidden_games))
    yield "## What this public dataset leaves out"
    yield "\n".join(
        f"- {item}"
        for item in (
            "Everyone who did not allow public release. No answer means no.",
            imported,
            "Free text: typed answers, staff’s reasons, and the names of cohorts, files and "
            "imported runs.",
            "Dates and times of day. A recording’s clock starts in 1970, so intervals remain.",
            f"The actions and frames of games that are not public ({games or 'here, none'}). "
            "Their counts per level remain.",
            *filter(None, (data.left_out_in_public for data in contents.extract.kinds)),
        )
    )
    yield (
        f"{effect_on_figures(contents)} Every figure in the tables follows from the rows that "
        "are here. Those who allow release may differ from those who do not."
    )
    rows = [
        (
            f"`{pair.whole.game_identifier}`",
            pair.whole.seed,
            pair.whole.level,
            _described_in_whole(pair.whole),
            _described(pair.public),
        )
        for pair in _pairs(contents)
        if pair.whole.actions != pair.public_actions
    ]
    if rows:
        yield markdown.table(("Game", "Seed", "Level", "Whole study", "This dataset"), rows)


def _pairs(contents: DatasetContents) -> list[_Pair]:
    public = {_key(level): level for game in contents.games for level in game.levels}
    whole = (level for game in contents.whole_study for level in game.levels)
    return [_Pair(level, public.get(_key(level))) for level in whole]


def _key(level: Baseline) -> tuple[str, int, int]:
    return level.game_identifier, level.seed, level.level


def _described_in_whole(level: Baseline) -> str:
    """A figure from so few would all but publish the counts of those who refused."""
    if 0 < level.n_completed < FEWEST_FOR_INTERVAL:
        return f"withheld (under {FEWEST_FOR_INTERVAL} finishers)"
    return _described(level)


def _described(level: Baseline | None) -> str:
    if level is None or level.actions is None:
        return "none"
    return f"{round(level.actions, 2)} ({amount(level.n_completed, 'finisher')})"
