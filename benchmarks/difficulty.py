"""How well the model of people and items recovers the truth: `python -m benchmarks.difficulty`."""

from collections import defaultdict

import numpy as np

from studyplatform.scoring.abilities import Advice
from studyplatform.scoring.ability_fit import fit
from studyplatform.scoring.placement import place
from tests.support.simulated_abilities import KnownStudy, runs_of
from tests.support.simulated_play import SimulatedWorld

DESIGNS = {
    "1 game, 10 people": (100, {"people": 10, "games": 1}),
    "6 games, 10 people each": (40, {"people": 20, "games": 6, "each": 3}),
    "24 games, 10 people each": (8, {"people": 80, "games": 24, "each": 3}),
    "6 games, 300 people": (20, {"people": 300, "games": 6}),
    "the same, weak leave": (20, {"people": 300, "games": 6, "weak_leave": True}),
    "100 tasks, 10 people each": (30, {"people": 100, "tasks": 100, "each": 10}),
    "20 tasks, 300 people": (30, {"people": 300, "tasks": 20}),
}
WORLDS = [("skewed", 24, 10, 5), ("heavy", 24, 10, 5), ("skewed", 6, 150, 12)]


def holds(figure, truth):
    return figure.low <= truth <= figure.high


def in_the_model(studies, design):
    found = defaultdict(list)
    for seed in range(studies):
        study = KnownStudy(**design, seed=seed, learning=0.05 * (design.get("games", 0) > 1))
        scale = fit(study.runs())
        for item in scale.items:
            difficulty, discrimination = study.truth(item)
            kind = "game" if item.kind == "game" else "item"
            found[f"{kind} difficulty"].append(holds(item.difficulty, difficulty))
            found[f"{kind} discrimination"].append(holds(item.discrimination, discrimination))
            if item.fits is not None:
                found["said to misfit"].append(not item.fits)
        found["bins that agree"] += [each.agrees for each in scale.solving_check]
        _note_abilities(found, scale, study.ability)
        if scale.position_effect:
            found["position"].append(holds(scale.position_effect, study.learning))
        study.each, study.weak_leave, study.learning = 1000, False, 0
        for ability in (-3, -1, 0, 1, 3):
            placed = place(scale, study.play(None, ability))
            where = "agent within" if abs(ability) < 2 else "agent beyond"
            found[where].append(holds(placed.ability, ability))
            found["agent said to be unlike"].append(placed.unlike_people)
    return found


def out_of_patience(studies, design):
    found = defaultdict(list)
    for seed in range(studies):
        study = KnownStudy(**design, seed=seed, patience=True)
        scale = fit(study.runs())
        for item in scale.items:
            if item.typical_actions:
                truth = study.log_actions[int(item.group[1:]), item.level - 1]
                found["typical actions"].append(holds(item.typical_actions, np.exp(truth)))
                found["their log error"].append(np.log(item.typical_actions.value) - truth)
                found["that of finishers alone"].append(item.curve.log_actions - truth)
        _note_abilities(found, scale, study.ability)
    return found


def outside_the_model(shape, games, people_each, studies):
    """`SimulatedWorld` has the same chances on every level, so any advice on order is wrong."""
    found, world = defaultdict(list), SimulatedWorld(shape, games=40)
    for _ in range(studies):
        chosen, weakness, runs = runs_of(world, games, people_each)
        scale = fit(runs)
        average = [game.play(np.zeros(4000)) for game in chosen]
        for item in scale.items:
            actions, completed = average[int(item.group[1:])]
            if item.level:
                reached = completed[:, item.level - 2] if item.level > 1 else slice(None)
                truth = completed[reached, item.level - 1].mean()
                found["level's chance"].append(holds(item.chance, truth))
                found["said to be out of order"].append(Advice.OUT_OF_ORDER in item.advice)
            else:
                found["game's chance"].append(holds(item.chance, completed[:, -1].mean()))
            if item.typical_actions:
                truth = np.median(actions[:, item.level - 1])
                found["typical actions"].append(holds(item.typical_actions, truth))
                found["their log error"].append(np.log(item.typical_actions.value / truth))
        people = [int(each.person[1:]) for each in scale.abilities]
        _note_abilities(found, scale, -weakness[people] * scale.spread)
    return found


def _note_abilities(found, scale, truths):
    abilities = [each.ability for each in scale.abilities]
    found["ability"] += map(holds, abilities, truths)
    found["reliability"].append(scale.reliability)
    found["true reliability"].append(np.corrcoef([x.value for x in abilities], truths)[0, 1] ** 2)


def report(name, found):
    print(f"{name}:", ", ".join(f"{key} {np.mean(x):.3f}" for key, x in found.items()), flush=True)


if __name__ == "__main__":
    print("The share of 95% intervals that hold the truth, unless named otherwise.")
    for name, (studies, design) in DESIGNS.items():
        report(name, in_the_model(studies, design))
    for name in ("6 games, 10 people each", "6 games, 300 people"):
        report(f"{name}, out of patience", out_of_patience(12, DESIGNS[name][1]))
    for shape, games, people_each, studies in WORLDS:
        found = outside_the_model(shape, games, people_each, studies)
        report(f"{shape} play, {games} games, {people_each} people each", found)
