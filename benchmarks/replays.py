"""Times the replay viewer in Chromium on a short and a long run, and prints a Markdown table.

    python -m benchmarks.replays --actions 1000 20000

It makes up its runs in a throw-away database, and starts a server on it.
"""

import argparse
import os
from collections import defaultdict
from pathlib import Path
from statistics import median

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

# ruff: noqa: E402
from django.db import connection
from django.test.utils import setup_databases, setup_test_environment, teardown_databases

from tests.support import factories
from tests.support.chromium import launch_chromium
from tests.support.installation import Installation, database_url
from tests.support.logs import recorded
from tests.support.player import sign_in
from tests.support.review import address

LEVELS, STEPS = 8, 20

MEASURE = """async ([far, steps]) => {
    const pane = document.querySelector(".pane");
    const shown = () => new Promise((resolve) => {
        const check = () => pane.ariaBusy === "false" && resolve();
        new MutationObserver(check).observe(pane, { attributes: true });
        check();
    });
    const timeTo = async (number) => {
        const [began, scrubber] = [performance.now(), pane.querySelector("[data-part=scrubber]")];
        scrubber.value = number;
        scrubber.dispatchEvent(new Event("input"));
        await shown();
        return performance.now() - began;
    };
    await shown();
    const opened = performance.now();
    const fetched = performance.getEntriesByType("resource")
        .filter((entry) => entry.initiatorType === "fetch")
        .reduce((sum, entry) => sum + entry.encodedBodySize, 0);
    const jump = await timeTo(far);
    let stepping = 0;
    for (let step = 1; step <= steps; step++) stepping += await timeTo(far + step);
    return [opened, fetched / 1000, jump, stepping / steps];
}"""
FIGURES = ("Opening, ms", "Fetched to open, kB", "A far jump, ms", "A step, ms")


def measure(server, runs, repeats):
    """The runs take turns, so that a busy machine slows them alike."""
    samples = defaultdict(list)
    with launch_chromium() as browser:
        page = sign_in(browser.new_page(), server)
        for run in runs * repeats:
            page.goto(server.url + address("replay", run.study, run.token))
            samples[run].append(page.evaluate(MEASURE, [run.action_count - 2 * STEPS, STEPS]))
    print(f"| Actions | {' | '.join(FIGURES)} |\n|{'--:|' * (len(FIGURES) + 1)}")
    for run, rows in samples.items():
        medians = (f"{median(column):,.0f}" for column in zip(*rows, strict=True))
        print(f"| {run.action_count:,} | {' | '.join(medians)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--actions", type=int, nargs="+", default=[1000, 20_000])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    if min(options.actions) < 2 * STEPS:
        parser.error(f"--actions must be at least {2 * STEPS}")
    setup_test_environment()
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    try:
        study = factories.study()
        runs = [recorded(study, count, per_level=count // LEVELS) for count in options.actions]
        installation = Installation(
            Path(os.environ["STUDYPLATFORM_HOME"]),
            DATABASE_URL=database_url(connection.settings_dict["NAME"]),
        )
        with installation.serve() as server:
            measure(server, runs, options.repeats)
    finally:
        teardown_databases(databases, verbosity=0)


if __name__ == "__main__":
    main()
