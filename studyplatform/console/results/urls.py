from django.urls import path

from studyplatform.console.results import views
from studyplatform.console.results.difficulty import difficulty

in_a_study = [
    path("results/", views.overview, name="results"),
    path("results/recompute/", views.recompute, name="recompute"),
    path("results/games/<str:identifier>/", views.game_results, name="game_results"),
    path("results/games/<str:identifier>/<int:number>/", views.level_results, name="level_results"),
    path("results/comparison/", views.comparison, name="comparison"),
    path("results/planner/", views.planner, name="planner"),
    path("results/difficulty/", difficulty, name="difficulty"),
    path("results/flow/", views.flow, name="flow"),
    path("results/charts/<slug:name>.svg", views.chart_file, name="chart"),
]
