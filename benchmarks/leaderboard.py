"""Times the pages about scores with few and with many cards, and prints a Markdown table.

    python -m benchmarks.leaderboard --cards 50 5000

It copies one scored card in a throw-away database, with made-up scores and labels.
"""

import argparse
import os
import random
import time
from copy import copy
from statistics import median

import django
import numpy as np

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

# ruff: noqa: E402
from django.test.utils import setup_databases, setup_test_environment, teardown_databases

from studyplatform.agents.models import CardResult, Scorecard, SetResult
from studyplatform.agents.models.cards import new_guid
from studyplatform.scoring.ties import unpacked_draws
from tests.support import factories
from tests.support.contest import Contest
from tests.support.staff import client_of, url

PAGES = ("leaderboard", "scorecards", "ablation")


def changed(row, **fields):
    made = copy(row)
    vars(made).update(fields)
    return made


def add_copies(card, count, chance):
    def labels():
        return {"model": f"m{chance.randrange(10)}", "effort": chance.choice(["low", "high"])}

    def scores(result):
        """Intervals about 12 points wide, with a part of each card's own: ties in the hundreds."""
        score, shared = 100 * chance.random(), unpacked_draws(result.first_run_draws)
        own = np.random.default_rng(chance.getrandbits(32)).standard_normal(len(shared))
        draws = score + 2.5 * (shared - shared.mean()) / (shared.std() or 1) + 1.7 * own
        return {
            "first_run_mean": score,
            "first_run_population": score,
            "first_run_draws": draws.astype(shared.dtype).tobytes(),
        }

    results = list(card.set_results.all())
    cards = Scorecard.objects.bulk_create(
        changed(card, id=None, token=new_guid(), labels=labels()) for _ in range(count)
    )
    CardResult.objects.bulk_create(changed(card.result, card_id=each.pk) for each in cards)
    SetResult.objects.bulk_create(
        changed(result, id=None, card_id=each.pk, **scores(result))
        for each in cards
        for result in results
    )


def milliseconds(client, page):
    began = time.process_time()
    assert client.get(url(page)).status_code == 200
    return 1000 * (time.process_time() - began)


def measure(sizes):
    card, client = Contest().card(4, 5), client_of(factories.staff())
    print(f"| Cards | {' | '.join(f'{page.capitalize()}, ms' for page in PAGES)} |\n{'|--:' * 4}|")
    for size in sorted(sizes):
        add_copies(card, size - Scorecard.objects.count(), random.Random(size))
        times = (median(milliseconds(client, page) for _ in range(5)) for page in PAGES)
        print(f"| {size:,} | {' | '.join(f'{each:,.0f}' for each in times)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=int, nargs="+", default=[50, 5000])
    sizes = parser.parse_args().cards
    setup_test_environment()
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    try:
        measure(sizes)
    finally:
        teardown_databases(databases, verbosity=0)
