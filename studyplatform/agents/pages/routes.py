"""The addresses of the shared pages, which are alike on both sites."""

from types import ModuleType

from django.urls import URLPattern, path

_RUN = "cards/<slug:token>/runs/<slug:run>/"
_BESIDE = f"{_RUN}beside/<slug:beside>/"


def routes_to(views: ModuleType) -> list[URLPattern]:
    data = views.card_replay_data
    return [
        path("", views.leaderboard, name="leaderboard"),
        path("cards/", views.scorecards, name="scorecards"),
        path("cards/<slug:token>/", views.scorecard, name="scorecard"),
        path("cards/<slug:token>/games/<str:identifier>/", views.card_game, name="card_game"),
        path(_RUN, views.card_replay, name="card_replay"),
        path(f"{_RUN}outline/", data, name="card_outline"),
        path(f"{_RUN}frames/<int:index>/", data, name="card_frames"),
        path(f"{_BESIDE}outline/", data, name="beside_outline"),
        path(f"{_BESIDE}frames/<int:index>/", data, name="beside_frames"),
    ]
