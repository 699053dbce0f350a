import pytest
from hypothesis import given
from hypothesis import strategies as st

from studyplatform.scoring.baselines import upper_median
from studyplatform.scoring.counts import CountedAction, LevelCount, count_levels


@pytest.mark.parametrize(
    ("counts", "baseline"),
    [([10, 20, 30, 40], 30), ([40, 10, 30], 30), ([7], 7), ([1, 100], 100), ([], None)],
)
def test_upper_median(counts, baseline):
    assert upper_median(counts) == baseline


def test_a_level_counts_from_the_end_of_the_last_to_its_completing_action():
    steps = [
        CountedAction(0),
        CountedAction(0, is_reset=True),
        CountedAction(1),
        CountedAction(1, is_reset=True),
        CountedAction(2),
        CountedAction(2),
    ]
    assert count_levels(steps, won=False) == [
        LevelCount(1, 3, True, 1),
        LevelCount(2, 2, True, 1),
        LevelCount(3, 1, False, 0),
    ]


def test_a_level_that_was_only_seen_is_reached_with_no_actions():
    assert count_levels([CountedAction(1)], won=False)[-1] == LevelCount(2, 0, False, 0)
    assert count_levels([], won=False) == [LevelCount(1, 0, False, 0)]


def test_a_win_leaves_no_unfinished_level():
    assert count_levels([CountedAction(1)], won=True) == [LevelCount(1, 1, True, 0)]
    assert count_levels([CountedAction(0), CountedAction(0)], won=True) == [
        LevelCount(1, 2, True, 0)
    ]


@given(st.lists(st.builds(CountedAction, st.integers(0, 6), st.booleans())), st.booleans())
def test_every_action_is_counted_once_however_the_score_moves(steps, won):
    counts = count_levels(steps, won=won)
    assert sum(count.actions for count in counts) == len(steps)
    assert sum(count.resets for count in counts) == sum(step.is_reset for step in steps)
    assert [count.level for count in counts] == list(range(1, len(counts) + 1))
    best = max((step.levels_completed for step in steps), default=0)
    assert [count.completed for count in counts] == [won or c.level <= best for c in counts]
