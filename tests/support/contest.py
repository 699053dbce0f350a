"""A release with people behind it, a game of each visibility, and cards scored against it."""

from django.urls import reverse

from studyplatform.agents.models import Scorecard
from studyplatform.agents.services import keys
from studyplatform.agents.services.results import store_results
from studyplatform.results.releases.services import make_release
from studyplatform.studies.models import Participant
from tests.support import agents, factories
from tests.support.games import ANIMATE, RIGHT


def taking(*counts):
    """Actions that complete a level in each of these counts, from 3."""
    return [action for count in counts for action in [ANIMATE] * (count - 3) + [RIGHT] * 3]


def game(visibility, **fields):
    version = factories.game_version(**fields)
    version.game.visibility = visibility
    version.game.save()
    return version


class Contest:
    """The public game's baselines are 4, 4 and 5. Only the first person permits public release."""

    def __init__(self):
        self.public = game("public")
        self.study = factories.study(self.public)
        paths = [(3, 3, 3), (4, 4, 5), (6,)]
        self.people = [factories.played(self.study, taking(*path)) for path in paths]
        Participant.objects.filter(runs=self.people[0]).update(allows_release=True)
        self.release = make_release(self.study, "v1", actor=None)
        keys.offer_release(self.release, actor=None)
        self.study_only, self.held_out = game("study_only"), game("held_out")

    def key(self, name=None):
        return agents.key(name, release=self.release, grants=[self.held_out.game])

    def card(self, *counts, key=None, games=None, reasoning="", usage=None, **opening):
        """A closed and scored competition, with one run of each game."""
        card = agents.card(key or self.key(), **{"competition": True} | opening)
        card.played = [
            agents.play(card, version, taking(*counts), reasoning)
            for version in games or [self.public]
        ]
        return scored(card, usage)


def result_of(card, visibility="public", rule="rhae"):
    return card.set_results.get(game_set__visibility=visibility, rule=rule)


def publish(*cards):
    Scorecard.objects.filter(pk__in=[card.pk for card in cards]).update(published=True)


def public(name, *arguments):
    return reverse(f"portal:{name}", args=arguments)


def scored(card, usage=None):
    store_results(agents.close(card, usage))
    return card
