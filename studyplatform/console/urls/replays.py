from django.urls import path

from studyplatform.console.views import replays

in_a_study = [
    path("runs/<slug:token>/replay/", replays.replay, name="replay"),
    path("runs/<slug:token>/replay/beside/", replays.choose_beside, name="replay_beside"),
    path("runs/<slug:token>/replay/outline/", replays.outline, name="replay_outline"),
    path("runs/<slug:token>/replay/frames/<int:index>/", replays.piece, name="replay_frames"),
]
