"""The reference agents' scorecards in the demo, against its simulated release."""

from functools import cache

from studyplatform.agents.games import offered_releases
from studyplatform.agents.models import Scorecard
from studyplatform.agents.services.keys import Terms, make_key, offer_release
from studyplatform.bots.remote import AGENTS, AgentPlan, run_agent
from studyplatform.catalog.models import Game
from studyplatform.demo.showcase import WAVES
from studyplatform.engine.folders import game_name
from studyplatform.results.models import Release
from studyplatform.results.releases.queries import contents_of
from studyplatform.studies.models import Study

# Two of each, so that the ablation table has a second column, and a spread in every cell.
BUDGETS = (300, 60)
SEEDS = (0, 1)


def plans_due(study: Study) -> list[AgentPlan]:
    release = _release_of(study)
    if release is None:
        return []
    if release.cards.exists() and not offered_releases().filter(pk=release.pk).exists():
        return []  # staff have withdrawn the offer
    closed = release.cards.filter(closing=Scorecard.Closing.ASKED)
    done = list(closed.values_list("labels", flat=True))
    released = Game.objects.filter(
        name__in={game_name(level.game) for level in contents_of(release).levels}
    )
    playable = released.exclude(visibility=Game.Visibility.HELD_OUT).order_by("name")
    games = list(playable.values_list("name", flat=True))
    plans = (
        AgentPlan(agent, actions, seed, games, competition=True)
        for seed in SEEDS
        for actions in BUDGETS
        for agent in AGENTS
    )
    return [plan for plan in plans if games and plan.labels not in done]


def fill(study: Study, url: str) -> None:
    """Goes on from wherever it was stopped. Nobody ever sees the keys' secrets."""
    release, plans = _release_of(study), plans_due(study)
    if release is None or not plans:
        return
    offer_release(release, actor=None)

    @cache
    def key_of(agent: str) -> str:
        terms = Terms(rate=0, release=release)
        return make_key(f"Reference agent: {agent}", terms, actor=None).secret

    for plan in plans:
        if run_agent(plan, url, key_of(plan.agent), lambda remark: None).was_stopped:
            raise KeyboardInterrupt


def _release_of(study: Study) -> Release | None:
    return study.releases.filter(simulated=True, name__iexact=WAVES[-1].release).first()
