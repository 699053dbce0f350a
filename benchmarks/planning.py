"""How often the planner's promise holds in simulated studies. Prints a Markdown table.

python -m benchmarks.planning --studies 60
"""

import argparse

from tests.support.planned_studies import outcomes

# Games, games for each person, and the margins asked for on the levels and on the score.
DESIGNS = [(1, 1, 0.2, 8), (6, 3, 0.2, 5), (6, 3, 0.4, 10), (24, 3, 0.4, 4)]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=60)
    studies = parser.parse_args().studies
    print("| Games | Asked for | Pilot | People in all | Promise kept | Margin reached |")
    print("|--:|---|---|--:|--:|--:|")
    for games, each, on_levels, on_score in DESIGNS:
        goals = [(on_levels, None), (on_score, 2), (on_score, 1)]
        for margin, agent in goals[: 3 if (games, on_score) == (6, 5) else 2]:
            asked = f"Score ±{margin}, agent at {agent}×" if agent else f"Levels ±{margin:.0%}"
            for pilot in (0, 8):
                found = outcomes(games, each, margin, studies, agent=agent, pilot=pilot)
                reached = f"±{found.reached:.1f}" if agent else f"±{found.reached:.1%}"
                cells = [games, asked, f"{pilot} a game" if pilot else "None"]
                cells += [f"{found.people:,.0f}", f"{found.kept:.0%}", reached]
                print("|", " | ".join(map(str, cells)), "|", flush=True)
