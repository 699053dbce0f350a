from django.urls import path

from studyplatform.console.releases import views

_ONE = "results/releases/<int:release_id>/"

in_a_study = [
    path("results/releases/", views.release_list, name="releases"),
    path(_ONE, views.release_detail, name="release"),
    path(f"{_ONE}runs/", views.release_runs, name="release_runs"),
    path(f"{_ONE}compare/", views.compare, name="compare_release"),
    path(f"{_ONE}offer/", views.offer, name="offer_release"),
    path(f"{_ONE}files/<str:name>", views.download, name="download_release"),
]
