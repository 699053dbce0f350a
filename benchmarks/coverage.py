"""How often a score's 95% interval holds its target, in simulated studies. Prints a Markdown table.

python -m benchmarks.coverage --studies 200
"""

import argparse

from tests.support.simulated_panels import coverage

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    studies = parser.parse_args().studies
    print("| Games | People a game | Holds the mean study’s score | Holds the population’s |")
    print("|--:|--:|--:|--:|")
    for games in (1, 6, 24):
        for people in (5, 10, 30):
            typical, population = coverage(games, people, studies)
            print(f"| {games} | {people} | {typical:.0%} | {population:.0%} |", flush=True)
