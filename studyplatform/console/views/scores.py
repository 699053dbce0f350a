"""Scorecards and leaderboards: all for designers, and those of its releases for a study's team."""

import functools
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from studyplatform.agents.models import Scorecard
from studyplatform.agents.pages.audience import Audience
from studyplatform.agents.pages.card import card_page, cards_page
from studyplatform.agents.pages.game import game_page
from studyplatform.agents.pages.leaderboard import leaderboard_page
from studyplatform.agents.pages.replay import replay_data, replay_page, watched_run
from studyplatform.agents.services.publishing import set_published
from studyplatform.analysis.results.formats import counted
from studyplatform.console.access import StaffRequest, View, for_designers, for_score_readers
from studyplatform.console.listing import holding


def audience_of(request: StaffRequest) -> Audience:
    return Audience("console", "console/scores/page.html", request.user)


def _for_readers(page: Callable[..., HttpResponse]) -> View:
    @for_score_readers
    @require_safe
    @functools.wraps(page)
    def view(request: StaffRequest, **route: Any) -> HttpResponse:
        return page(request, audience_of(request), **route)

    return view


leaderboard = _for_readers(leaderboard_page)
scorecard = _for_readers(card_page)
card_game = _for_readers(game_page)
card_replay = _for_readers(replay_page)


@for_score_readers
@require_safe
def card_replay_data(request: StaffRequest, index: int | None = None, **route: str) -> HttpResponse:
    audience = audience_of(request)
    return replay_data(audience, watched_run(audience, **route), index)


@for_score_readers
@require_safe
def scorecards(request: StaffRequest) -> HttpResponse:
    audience, search = audience_of(request), request.GET.get("q", "").replace("\0", "").strip()
    # A search of what agents wrote would spell out the names that are masked there.
    written = ("key__name", "labels") if audience.sees_everything else ()
    found = holding(audience.cards(), search, "token", "release_name", *written)
    return cards_page(request, audience, found)


@for_designers
@require_POST
def publish_cards(request: StaffRequest) -> HttpResponse:
    tokens = [token.replace("\0", "") for token in request.POST.getlist("cards")]
    cards = list(
        Scorecard.objects.filter(token__in=tokens).order_by("pk").prefetch_related("release")
    )
    publish = request.POST.get("action") == "publish"
    try:
        if not cards:
            raise ValidationError("Tick at least one scorecard.")
        changed = counted(set_published(cards, publish, actor=request.user), "scorecard")
    except ValidationError as refusal:
        messages.error(request, refusal.message)
    else:
        told = f"Published {changed}." if publish else f"Took {changed} off the public site."
        messages.success(request, told)
    if len(cards) == 1:
        return redirect("console:scorecard", cards[0].token)
    return redirect("console:scorecards")
