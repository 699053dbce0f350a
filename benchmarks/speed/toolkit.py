"""The toolkit's server, playing the same scripts as the platform."""

import asyncio
import json
import re
import time

import aiohttp

from studyplatform.engine.contract import action_name

_GUID = re.compile(rb'"guid": ?"([^"]+)"')


async def drive_toolkit(url, game_id, scripts, seconds):
    """The actions answered in that time, and the mean bytes of a request's and answer's JSON."""
    headers = {"X-API-Key": "unused", "Content-Type": "application/json"}
    connector, sizes = aiohttp.TCPConnector(limit=0), []
    async with aiohttp.ClientSession(url, connector=connector, headers=headers) as http:

        async def post(route, **body):
            sent = json.dumps(body, separators=(",", ":"))
            async with http.post(f"/api/{route}", data=sent) as response:
                answer = await response.read()
            assert response.status == 200, answer
            return answer, len(sent) + len(answer)

        async def play(script, guid):
            number = 0
            while time.monotonic() < stop_at:
                action = script.action(number := number + 1)
                route = f"cmd/{action_name(action)}"
                _, size = await post(route, game_id=game_id, guid=guid, **action.data)
                if time.monotonic() < stop_at:
                    sizes.append(size)

        card = json.loads((await post("scorecard/open"))[0])["card_id"]
        openings = [await post("cmd/RESET", game_id=game_id, card_id=card) for _ in scripts]
        guids = [_GUID.search(opening)[1].decode() for opening, _ in openings]
        stop_at = time.monotonic() + seconds
        await asyncio.gather(*map(play, scripts, guids))
        await post("scorecard/close", card_id=card)
    return len(sizes), sum(sizes) / len(sizes)
