"""A protocol that asks everything, and a participant who fills in its pages."""

from django.test import Client
from yarl import URL

from studyplatform.bots.page import Page
from studyplatform.studies.queries import current_protocol
from studyplatform.studies.services.design import freeze_protocol
from studyplatform.studies.spec.protocol import ProtocolSpec
from tests.support import factories
from tests.support.games import WINNING

ELIGIBILITY = [
    {"key": "adult", "text": "Are you 18 or older?", "options": ["No", "Yes"], "accepted": ["Yes"]}
]
COMPREHENSION = [
    {
        "key": "rules",
        "text": "How will you learn a game’s rules?",
        "options": ["By playing it", "From a manual", "By searching the web"],
        "accepted": ["By playing it"],
    }
]
QUESTIONS = [
    {"key": "age", "when": "before", "kind": "number", "text": "How old are you?"}
    | {"minimum": 18, "maximum": 120},
    {"key": "habit", "when": "before", "kind": "choice", "text": "How often do you play puzzles?"}
    | {"options": ["Never", "Monthly", "Weekly"], "required": False},
    {"key": "fun", "when": "after_game", "kind": "scale", "text": "How much fun was it?"}
    | {"minimum": 0, "maximum": 6, "low_label": "None", "high_label": "A great deal"},
    {"key": "goal", "when": "after_game", "kind": "text", "text": "What was its goal?"}
    | {"required": False},
    {"key": "remarks", "when": "end", "kind": "text", "text": "How did it go?"},
]
EVERYTHING = {
    "consent": {"institution": "Example Institute", "contact": "study@example.org"},
    "device": {"needs_keyboard": True, "minimum_width": 340},
    "eligibility": ELIGIBILITY,
    "comprehension": COMPREHENSION,
    "questions": QUESTIONS,
}


def amend(study, **sections):
    """Freeze the next version. Each section given as a dict changes only the keys in it."""
    document = dict(current_protocol(study).document)
    for name, value in sections.items():
        document[name] = document[name] | value if isinstance(value, dict) else value
    return freeze_protocol(study, ProtocolSpec.model_validate(document), actor=None)


class Tab:
    """A browser tab. It sends the form that it shows, however stale that has become."""

    def __init__(self, address, client=None):
        self.client = client or Client()
        self.open(address)

    @classmethod
    def agreeing(cls, study, query=""):
        return cls(f"/join/{study.cohorts.earliest('pk').token}/{query}").send(choice="agree")

    @classmethod
    def of(cls, participant):
        client = Client()
        client.cookies["study_browser"] = participant.cookie
        return cls(f"/s/{participant.token}/", client)

    @property
    def step(self):
        return self.page.step

    @property
    def text(self):
        return self.page.html

    def twin(self):
        return Tab(str(self.page.url), self.client)

    def open(self, address):
        return self._show(self.client.get(address, follow=True))

    def follow(self, relative):
        return self.open(str(self.page.url.join(URL(relative))))

    def send(self, form=0, **fields):
        shown = self.page.forms[form]
        target = str(self.page.url.join(URL(shown.action)))
        return self._show(self.client.post(target, shown.hidden | fields, follow=True))

    def answer(self, played_before="no", **answers):
        fields = {f"answer-{key}": value for key, value in answers.items()}
        return self.send(played_before=played_before, **fields)

    def win(self, study):
        """From the ready page to the one after the game."""
        self.send()
        factories.play(study.runs.get(token=self.page.run_token), WINNING)
        return self.follow("../")

    def _show(self, response):
        self.page = Page(URL(response.wsgi_request.get_full_path()), response.text)
        return self
