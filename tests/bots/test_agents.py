from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from studyplatform.bots.agents import RandomAgent, View
from studyplatform.bots.explorer import Explorer
from studyplatform.bots.perception import HIDDEN, CounterFinder, label_objects
from studyplatform.engine.contract import CLICK, RESET, Action, State, allowed_actions
from studyplatform.engine.environments import build_environment
from studyplatform.engine.folders import find_game_folders, read_game_folder
from tests.support import games

BLANK = np.zeros((64, 64), np.uint8)
both_agents = pytest.mark.parametrize("kind", [RandomAgent, Explorer])


class Lock:
    """Opens to one sequence of keys. A wrong key starts it over, and key 5 does nothing."""

    CODE = (2, 4, 1, 1, 3, 2, 4, 3, 1, 2)

    def __init__(self, counter_row=None, lasts=64):
        self.counter_row, self.lasts = counter_row, lasts
        self.right = self.used = 0

    def view(self):
        frame = BLANK.copy()
        frame[20:24, : 4 * self.right] = 9
        if self.counter_row is not None:
            frame[self.counter_row, : self.used] = 8
        lost = self.counter_row is not None and self.used == self.lasts
        state = State.GAME_OVER if lost else State.NOT_FINISHED
        return View(frame, state, int(self.right == len(self.CODE)), (1, 2, 3, 4, 5))

    def step(self, action):
        self.used += 1
        if action.id == RESET:
            self.right = self.used = 0
        elif action.id != 5:
            self.right = self.right + 1 if action.id == self.CODE[self.right] else 0


class Button:
    """Sixty specks that do nothing, and one square that must be clicked twelve times."""

    def __init__(self):
        self.clicks = 0

    def view(self):
        frame = BLANK.copy()
        frame[40:60:4, 8:56:4] = 3
        frame[10:12, 4 * self.clicks : 4 * self.clicks + 2] = 14
        return View(frame, State.NOT_FINISHED, self.clicks // 12, (CLICK,))

    def step(self, action):
        if action.id == CLICK and self.view().frame[action.data["y"], action.data["x"]] == 14:
            self.clicks += 1


def actions_to_win(agent, world, limit):
    taken = []
    while not world.view().levels_completed:
        if len(taken) == limit:
            return None
        taken.append(agent.choose(world.view()))
        world.step(taken[-1])
    return taken


def play(agent, blueprint, actions):
    environment = build_environment(blueprint, 0)
    seen, taken = environment.open(), []
    while len(taken) < actions and seen.state != State.WIN:
        taken.append(agent.choose(View.of(seen)))
        assert taken[-1].id in allowed_actions(seen.state, seen.available_actions)
        seen = environment.step(taken[-1])
    return taken, seen


@both_agents
def test_an_agent_takes_only_allowed_actions_and_its_seed_decides_which(kind):
    first, again, other = (play(kind(seed), games.blueprint(), 100)[0] for seed in (1, 1, 2))
    assert first == again != other


@both_agents
def test_an_agent_resets_after_a_game_over(kind):
    assert kind(0).choose(View(BLANK, State.GAME_OVER, 0, (1, 2, 6))) == Action(RESET)


@both_agents
@pytest.mark.parametrize("offered", [(), (7,), (1,), (6,)])
def test_an_agent_goes_on_when_nothing_ever_changes(kind, offered):
    agent = kind(0)
    chosen = {agent.choose(View(BLANK, State.NOT_FINISHED, 0, offered)).id for _ in range(200)}
    assert set(offered) <= chosen <= {RESET, *offered}


def test_random_play_is_even_over_actions_and_reaches_the_whole_board():
    agent, view = RandomAgent(0), View(BLANK, State.NOT_FINISHED, 0, (0, 1, 6, 7))
    taken = [agent.choose(view) for _ in range(3000)]
    counts = Counter(action.id for action in taken)
    assert counts == pytest.approx({1: 1000, 6: 1000, 7: 1000}, rel=0.1)
    for axis in "xy":
        assert {action.data[axis] for action in taken if action.id == CLICK} == set(range(64))


@pytest.mark.parametrize("world", [{}, {"counter_row": 63, "lasts": 20}, {"counter_row": 53}])
def test_the_explorer_opens_a_lock_that_chance_does_not_even_with_a_step_counter(world):
    assert actions_to_win(Explorer(0), Lock(**world), 400)
    assert not actions_to_win(RandomAgent(0), Lock(**world), 4000)


def test_the_explorer_gives_up_a_key_that_changes_nothing():
    taken = actions_to_win(Explorer(0), Lock(), 400)
    assert [action.id for action in taken].count(5) <= 3


def test_the_explorer_learns_which_kind_of_object_answers_a_click():
    assert actions_to_win(Explorer(0), Button(), 30)


def test_the_explorer_plays_on_from_level_to_level():
    assert play(Explorer(0), games.blueprint(), 1000)[1].state == State.WIN


def test_the_explorer_completes_a_level_of_an_official_game(official_games):
    (folder,) = (each for each in find_game_folders(official_games) if "vc33" in each.parts)
    assert play(Explorer(0), read_game_folder(folder).blueprint, 300)[1].levels_completed


@pytest.mark.parametrize(("causes", "is_counter"), [((1, 2, 1, 3), True), ((4, 4, 4, 4), False)])
def test_a_creeping_bar_is_a_counter_only_if_different_actions_move_it(causes, is_counter):
    finder, before = CounterFinder(), BLANK
    for length, cause in enumerate(causes, start=1):
        after = BLANK.copy()
        after[:length, 0] = 8
        finder.watch(before, after, cause)
        before = after
    assert (finder.hide(before)[:, 0] == HIDDEN).all() == is_counter
    assert (finder.hide(before)[:, 1:] == 0).all()


@given(arrays(np.uint8, (7, 9), elements=st.integers(0, 2), fill=st.nothing()))
def test_objects_are_what_a_flood_fill_finds(frame):
    labels = label_objects(frame).reshape(frame.shape)
    for start in {tuple(np.argwhere(labels == label)[0]) for label in labels.flat}:
        patch, edge = set(), [start]
        while edge:
            y, x = cell = edge.pop()
            if cell not in patch and 0 <= y < 7 and 0 <= x < 9 and frame[cell] == frame[start]:
                patch.add(cell)
                edge += [(y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)]
        assert patch == set(map(tuple, np.argwhere(labels == labels[start])))
