from django.urls import path

from studyplatform.console.views import release_comparison, releases

_ONE = "results/releases/<int:release_id>/"

in_a_study = [
    path("results/releases/", releases.release_list, name="releases"),
    path(_ONE, releases.release_detail, name="release"),
    path(f"{_ONE}runs/", releases.release_runs, name="release_runs"),
    path(f"{_ONE}compare/", release_comparison.compare, name="compare_release"),
    path(f"{_ONE}offer/", releases.offer, name="offer_release"),
    path(f"{_ONE}files/<str:name>", releases.download, name="download_release"),
]
