import asyncio
import json
from urllib.request import urlopen

import pytest
from asgiref.sync import async_to_sync
from django.db import OperationalError, connection
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from studyplatform.server import health
from studyplatform.server.metrics import count_sockets, measure_requests, registry
from studyplatform.server.middleware import limit_concurrent_pages
from studyplatform.server.models import Pulse
from tests.support import factories
from tests.support.installation import eventually

TOKEN = "0123456789abcdef" * 2


def answer(client, path):
    response = client.get(path)
    return response.status_code, response.json()


def failing(*query):
    raise OperationalError("gone")


def test_a_real_server_keeps_both_pulses_going(server):
    eventually(lambda: Pulse.objects.count() == 2)
    with urlopen(f"{server.url}/health/ready") as response:
        assert json.load(response) == dict.fromkeys(health.PARTS, "ok")


@pytest.mark.parametrize("role", Pulse.Role)
def test_readiness_names_the_role_that_has_stalled(db, client, role):
    assert answer(client, f"/health/ready/{role}") == (503, {role: "not started"})
    for each in Pulse.Role:
        health.record_pulse(each)
    Pulse.objects.filter(role=role).update(at=timezone.now() - health.STALLED_AFTER)
    fine = dict.fromkeys(health.PARTS, "ok")
    assert answer(client, "/health/ready") == (503, fine | {role: "stalled"})
    assert answer(client, "/health/ready/database") == (200, {"database": "ok"})
    health.record_pulse(role)
    assert answer(client, "/health/ready") == (200, fine)


def test_without_the_database_it_is_alive_but_not_ready(db, client):
    with connection.execute_wrapper(failing):
        assert answer(client, "/health/live") == (200, {"web": "ok"})
        assert answer(client, "/health/ready/database") == (503, {"database": "unreachable"})
        assert registry.get_sample_value("studyplatform_up", {"part": "database"}) == 0


def test_metrics_need_the_token(db, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    for wrong in ("", TOKEN, f"Bearer {TOKEN}0", "Bearer é"):
        assert client.get("/metrics", headers={"Authorization": wrong}).status_code == 401
    factories.run(factories.participant(factories.study()))
    text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    families = {family.name: family.samples for family in text_string_to_metric_families(text)}
    runs = {sample.labels["state"]: sample.value for sample in families["studyplatform_runs"]}
    assert runs["open"] == 1


def test_only_answers_to_actions_are_timed():
    incoming = iter(["websocket.connect", "websocket.receive", "websocket.receive"])

    async def application(scope, receive, send):
        for reply in ({"bytes": b"board"}, {"text": "pong"}, {"bytes": b"answer"}):
            await receive()
            await send({"type": "websocket.send", **reply})

    async def receive():
        return {"type": next(incoming)}

    async def send(message):
        pass

    before = registry.get_sample_value("studyplatform_answer_seconds_count")
    async_to_sync(count_sockets(application))({}, receive, send)
    assert registry.get_sample_value("studyplatform_answer_seconds_count") == before + 1


def test_readiness_does_not_queue_behind_pages(rf, settings):
    async def scenario():
        released = asyncio.Event()

        async def view(request):
            if request.path == "/slow":
                await released.wait()
            return request.path

        handle = limit_concurrent_pages(view)
        crowd = asyncio.gather(*(handle(rf.get("/slow")) for _ in range(settings.CONCURRENT_PAGES)))
        await asyncio.sleep(0)
        for path in ("/health/ready/database", "/metrics"):
            assert await asyncio.wait_for(handle(rf.get(path)), 30) == path
        released.set()
        await crowd

    async_to_sync(scenario)()


def test_traffic_is_counted_without_its_paths(db):
    sockets = []

    async def application(scope, receive, send):
        sockets.append(registry.get_sample_value("studyplatform_sockets"))
        await send({"type": "http.response.start", "status": 418})

    async def send(message):
        pass

    call = count_sockets(measure_requests(application))({"path": "/join/secret/"}, None, send)
    with pytest.raises(StopIteration):
        call.send(None)  # nothing in it waits, so it needs no event loop
    labels = {"door": "participants", "status": "418"}
    assert registry.get_sample_value("studyplatform_request_seconds_count", labels) == 1
    assert sockets == [registry.get_sample_value("studyplatform_sockets") + 1]
