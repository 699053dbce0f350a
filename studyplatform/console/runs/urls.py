from django.urls import path

from studyplatform.console import downloads
from studyplatform.console.monitor import review
from studyplatform.console.runs import views

in_a_study = [
    path("runs/<slug:token>/replay/", views.replay, name="replay"),
    path("runs/<slug:token>/replay/beside/", views.choose_beside, name="replay_beside"),
    path("runs/<slug:token>/replay/outline/", views.outline, name="replay_outline"),
    path("runs/<slug:token>/replay/frames/<int:index>/", views.piece, name="replay_frames"),
    path("runs/", views.run_list, name="runs"),
    path("runs/<slug:token>/", views.run_detail, name="run"),
    path("runs/<slug:token>/exclusion/", review.judge_run, name="judge_run"),
    path("runs/<slug:token>/<int:number>.png", views.board, name="run_board"),
    path("<slug:table>.csv", downloads.download, name="download"),
]
