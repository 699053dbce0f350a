"""The toolkit's server as a process of its own, and a crowd of API clients for either server."""

import asyncio
import random
import re
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from tests.support.installation import eventually

PRACTICE_GAME = Path(__file__).parents[1] / "games" / "warm"
_SERVE = """
import logging, sys
from arc_agi import Arcade, OperationMode
logging.disable(logging.CRITICAL)
arcade = Arcade("unused", "http://127.0.0.1:1", OperationMode.OFFLINE, sys.argv[1])
arcade.listen_and_serve(host="127.0.0.1", port=int(sys.argv[2]))
"""
# Parsing 4,096 cells would make the clients the bottleneck.
_GUID = re.compile(rb'"guid": ?"([^"]+)"')


@dataclass
class Load:
    answered: int = 0  # openings and the last actions under way included
    timed: int = 0
    bytes_received: int = 0
    seconds: float = 0

    @property
    def rate(self):
        return self.timed / self.seconds


@contextmanager
def toolkit_process(games_folder):
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        port = probe.getsockname()[1]

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    command = [sys.executable, "-c", _SERVE, str(games_folder), str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(is_listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


async def drive_api(url, secret, game_id, clients, seconds):
    """Each client starts the game, and then sends random moves as fast as they are answered."""
    load = Load(seconds=seconds)
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(
        url, connector=connector, headers={"X-API-Key": secret}
    ) as http:

        async def command(name, **body):
            async with http.post(f"/api/cmd/{name}", json={"game_id": game_id, **body}) as response:
                answer = await response.read()
            assert response.status == 200, answer
            load.answered += 1
            load.bytes_received += len(answer)
            return answer

        async def play(seed, guid):
            chance, answer = random.Random(seed), b"NOT_FINISHED"
            while time.monotonic() < stop_at:
                name = f"ACTION{chance.randint(1, 4)}" if b"NOT_FINISHED" in answer else "RESET"
                answer = await command(name, guid=guid)
                load.timed += time.monotonic() < stop_at

        async with http.post("/api/scorecard/open", json={}) as response:
            card = (await response.json())["card_id"]
        guids = [_GUID.search(await command("RESET", card_id=card))[1] for _ in range(clients)]
        stop_at = time.monotonic() + seconds
        await asyncio.gather(*(play(seed, guid.decode()) for seed, guid in enumerate(guids)))
        async with http.post("/api/scorecard/close", json={"card_id": card}) as response:
            assert response.status == 200
    return load
