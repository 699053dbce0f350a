"""Uses the protocol editor's forms as a browser would."""

from html.parser import HTMLParser

from django.urls import reverse

from studyplatform.studies.models import Study
from studyplatform.studies.protocol_templates import TEMPLATES
from studyplatform.studies.services.cohorts import add_cohort
from studyplatform.studies.services.drafts import start_study
from studyplatform.studies.spec.cohort import CohortSpec
from tests.support import factories


def draft_study(template="online"):
    """A draft that nothing blocks."""
    spec = TEMPLATES[template].spec()
    pool = tuple(factories.game_version().identifier for _ in range(spec.games.per_person or 1))
    spec = spec.model_copy(update={"games": spec.games.model_copy(update={"pool": pool})})
    study = start_study(slug=factories.unique("study-"), title="Secret", spec=spec, actor=None)
    add_cohort(study, CohortSpec(name="Main"), actor=None)
    return study


def stored(study):
    return Study.objects.get(pk=study.pk)


class OpenPage(HTMLParser):
    """A page of a study, and the values that its fields hold."""

    def __init__(self, client, name, study, *arguments, query=""):
        super().__init__()
        self.client = client
        self.address = reverse(f"console:{name}", args=[study.slug, *arguments]) + query
        self._show(client.get(self.address))

    def submit(self, **changes):
        self._show(self.client.post(self.address, self.values | changes, follow=True))
        return self.text

    def accept_all(self):
        return self.submit(accepted=self.unticked.get("accepted", []))

    def _show(self, response):
        assert response.status_code == 200
        self.text, self.values, self.unticked, self._open = response.text, {}, {}, None
        self.feed(self.text)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "input" and attrs["type"] == "checkbox":
            held = self.values if "checked" in attrs else self.unticked
            held.setdefault(attrs["name"], []).append(attrs.get("value", "on"))
        elif tag == "input":
            self.values[attrs["name"]] = attrs.get("value", "")
        elif tag in ("textarea", "select"):
            self._open = tag, attrs["name"]
        elif tag == "option" and ("selected" in attrs or self._open[1] not in self.values):
            self.values[self._open[1]] = attrs["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = data.replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._open = None
