"""A client of the API written from the manual alone, sharing no code with the product."""

import requests

from studyplatform.agents.services.keys import Terms, make_key
from tests.support import factories


class Caller:
    """An agent with a key of its own, unless it is given another's secret."""

    def __init__(self, url, secret=None, **terms):
        if secret is None:
            new = make_key(factories.unique("key"), Terms(**{"rate": 0} | terms), actor=None)
            self.key, secret = new.key, new.secret
        self.url, self.secret = url, secret
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["X-API-Key"] = secret

    def get(self, path):
        return self.http.get(f"{self.url}/api/{path}", timeout=60)

    def post(self, path, **body):
        return self.http.post(f"{self.url}/api/{path}", json=body, timeout=60)

    def open(self, **body):
        return ok(self.post("scorecard/open", **body))["card_id"]

    def close(self, card, **body):
        return ok(self.post("scorecard/close", card_id=card, **body))

    def start(self, version, card=None):
        return Playing(self, version.identifier, card or self.open())


class Playing:
    def __init__(self, caller, game_id, card):
        self.caller, self.game_id, self.card = caller, game_id, card
        self.first = ok(caller.post("cmd/RESET", game_id=game_id, card_id=card))
        self.guid = self.first["guid"]

    def send(self, action, through=None, **body):
        name = f"ACTION{action}" if action else "RESET"
        fields = {"game_id": self.game_id, "guid": self.guid} | body
        return (through or self.caller).post(f"cmd/{name}", **fields)

    def play(self, actions, through=None):
        return [ok(self.send(action, through)) for action in actions][-1]


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response):
    """The status and the message."""
    assert set(response.json()) == {"error", "message"}, response.text
    return response.status_code, response.json()["message"]
