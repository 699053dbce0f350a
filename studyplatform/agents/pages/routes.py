"""The addresses of the shared pages, which are alike on both sites."""

from collections.abc import Callable

from django.http import HttpResponse, HttpResponseBase
from django.urls import URLPattern, path

from studyplatform.agents.pages.card import card_page
from studyplatform.agents.pages.comparison import comparison_page
from studyplatform.agents.pages.game import game_page
from studyplatform.agents.pages.leaderboard import leaderboard_page
from studyplatform.agents.pages.replay import replay_page

type _Page = Callable[..., HttpResponse]
type _View = Callable[..., HttpResponseBase]

_RUN = "cards/<slug:token>/runs/<slug:run>/"
_BESIDE = f"{_RUN}beside/<slug:beside>/"


def routes_to(
    as_view: Callable[[_Page], _View], cards_page: _Page, data: _View
) -> list[URLPattern]:
    """`as_view` guards a page and gives it its audience. `data` is the view of replays' frames."""
    return [
        path("", as_view(leaderboard_page), name="leaderboard"),
        path("cards/", as_view(cards_page), name="scorecards"),
        path("cards/<slug:token>/", as_view(card_page), name="scorecard"),
        path("cards/<slug:token>/compare/", as_view(comparison_page), name="compare_cards"),
        path("cards/<slug:token>/games/<str:identifier>/", as_view(game_page), name="card_game"),
        path(_RUN, as_view(replay_page), name="card_replay"),
        path(f"{_RUN}outline/", data, name="card_outline"),
        path(f"{_RUN}frames/<int:index>/", data, name="card_frames"),
        path(f"{_BESIDE}outline/", data, name="beside_outline"),
        path(f"{_BESIDE}frames/<int:index>/", data, name="beside_frames"),
    ]
