"""Large bodies: how much the web process grows, and how long a player waits meanwhile."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from benchmarks.speed.report import Figure
from benchmarks.speed.server import Meter, serving
from tests.support import factories
from tests.support.games import LEFT
from tests.support.sockets import Tab
from tests.support.staff import client_of, url

MB = 2**20
TOKEN = "t" * 32


def measure(scale):
    study, tasks = factories.study(), factories.task_set(factories.task())
    staff = {"sessionid": client_of(factories.staff()).cookies["sessionid"].value}
    attempts = [{"attempt_1": [[1] * 30] * 30, "attempt_2": [[1] * 30] * 30}]
    submission = json.dumps({f"t{number}": attempts for number in range(9000)})
    large = {"files": {"uploaded": ("large.zip", b"x" * 95 * MB)}}
    scored = {"files": {"submission": ("model.json", submission)}, "data": {"attempts": 2}}
    for name, path, cookies, body in [
        ("A stranger's form of 95 MB", url("login"), {}, {"data": {"a": "x" * 95 * MB}}),
        ("A stranger's file of 95 MB", url("study_from_runs"), {}, large),
        ("An import of 95 MB", url("imports", study.slug), staff, large),
        ("A submission of 48 MB", url("score_on_set", tasks.name), staff, scored),
    ]:
        with serving() as server:  # a new one, as a process keeps what it has grown by
            request = requests.Request(
                "POST",
                server.url + path,
                {"X-CSRFToken": TOKEN},
                cookies={"csrftoken": TOKEN} | cookies,
                **body,
            )
            yield _beside_a_player(name, server, study, request.prepare())


def _beside_a_player(name, server, study, request):
    web, done = Meter(server).web_process(), threading.Event()

    def send():
        with requests.Session() as session:
            session.trust_env = False
            return session.send(request, allow_redirects=False, timeout=300).status_code

    def peak():
        sizes = []
        while not done.wait(0.005):
            sizes.append(web.memory_info().rss)
        return max(sizes)

    def wait_for_an_answer():
        time.sleep(0.02)
        began = time.monotonic()
        tab.play([LEFT])
        return time.monotonic() - began

    with Tab(server, factories.run(factories.participant(study))) as tab:
        for _ in range(200):  # the job worker is still starting
            wait_for_an_answer()
        before = web.memory_info().rss
        with ThreadPoolExecutor() as threads:
            most, status, waits = threads.submit(peak), threads.submit(send), []
            while not (waits and status.done()):
                waits.append(wait_for_an_answer())
            done.set()
    growth = (most.result() - before) / MB
    return Figure(
        name,
        f"{growth:+.0f} MB; a player waits up to {max(waits):.2f} s",
        f"{before / MB:.0f} MB before; status {status.result()}",
        "under 50 MB",
        growth < 50,
    )
