"""The benchmark's figures, and its table."""

import statistics
import sys
from typing import NamedTuple


class Figure(NamedTuple):
    measure: str
    result: str
    basis: str = ""  # the raw numbers behind the result
    target: str = ""
    is_met: bool | None = None


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def note(text):
    print(text, file=sys.stderr, flush=True)


def print_table(figures, setting):
    print(f"\n| On {setting} | Result | Target | From |\n|---|---|---|---|")
    for figure in figures:
        verdict = {True: ": met", False: ": **missed**", None: ""}[figure.is_met]
        print(f"| {figure.measure} | {figure.result} | {figure.target}{verdict} | {figure.basis} |")
