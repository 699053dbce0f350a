from django.urls import path

from studyplatform.console.views import downloads, review, runs

in_a_study = [
    path("runs/", runs.run_list, name="runs"),
    path("runs/<slug:token>/", runs.run_detail, name="run"),
    path("runs/<slug:token>/exclusion/", review.judge_run, name="judge_run"),
    path("runs/<slug:token>/<int:number>.png", runs.board, name="run_board"),
    path("<slug:table>.csv", downloads.download, name="download"),
]
