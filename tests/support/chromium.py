"""Finds a Chromium for the browser tests. Run as a module, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

# The headless shell opens no window for each profile, and so is much the lightest.
_NAMES = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
_ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_ADVICE = "No Chromium was found. Install one, or set CHROMIUM to the path of its program."


def _find(playwright):
    places = [os.environ.get("CHROMIUM"), *map(shutil.which, _NAMES), _ON_MACOS]
    places.append(playwright.chromium.executable_path)
    return next((place for place in places if place and Path(place).is_file()), None)


@contextmanager
def launch_chromium():
    with sync_playwright() as playwright:
        program = _find(playwright)
        if program is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(_ADVICE)
        # Drawing in plain software costs far less than emulating a graphics card.
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield browser
        browser.close()


def _install():
    with sync_playwright() as playwright:
        if _find(playwright):
            return
    ways = [[sys.executable, "-m", "playwright", "install", "chromium"]]
    if os.geteuid() == 0 and shutil.which("apt-get"):
        ways.insert(0, ["sh", "-c", "apt-get update -qq && apt-get install -y -qq chromium"])
    if not any(subprocess.run(way, check=False).returncode == 0 for way in ways):
        print(f"{_ADVICE} Until then the browser tests are skipped.", file=sys.stderr)


if __name__ == "__main__":
    _install()
