from django.urls import path

from studyplatform.console.views import submissions
from studyplatform.console.views.results import files, games, overview, study, tasks

in_a_study = [
    path("results/", overview.overview, name="results"),
    path("results/recompute/", overview.recompute, name="recompute"),
    path("results/games/<str:identifier>/", games.game_results, name="game_results"),
    path("results/games/<str:identifier>/<int:number>/", games.level_results, name="level_results"),
    path("results/tasks/", tasks.set_results, name="study_tasks"),
    path("results/tasks/score/", submissions.score_in_study, name="score_in_study"),
    path("results/tasks/<slug:identifier>/", tasks.task_results, name="study_task"),
    path("results/comparison/", study.comparison, name="comparison"),
    path("results/planner/", study.planner, name="planner"),
    path("results/flow/", study.flow, name="flow"),
    path("results/charts/<slug:name>.svg", files.chart_file, name="chart"),
]
