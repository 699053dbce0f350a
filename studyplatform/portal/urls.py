from django.urls import path
from django.views.generic import TemplateView

from studyplatform.portal.views import arcade, entry, steps

app_name = "portal"
urlpatterns = [
    path("", TemplateView.as_view(template_name="portal/home.html"), name="home"),
    path("arcade/", arcade.index, name="arcade"),
    path("arcade/<slug:name>/", arcade.game, name="arcade_game"),
    path("arcade/<slug:name>/cover.png", arcade.cover, name="arcade_cover"),
    path("arcade/<slug:name>/play/", arcade.play, name="arcade_play"),
    path("join/<slug:token>/", entry.join, name="join"),
    path("join/<slug:token>/declined/", entry.declined, name="declined"),
    path("s/<slug:token>/", steps.resume, name="resume"),
    path("s/<slug:token>/instructions/", steps.instructions, name="instructions"),
    path("s/<slug:token>/ready/", steps.ready, name="ready"),
    path("s/<slug:token>/play/", steps.play, name="play"),
    path("s/<slug:token>/play/<slug:run_token>/give-up/", steps.give_up, name="give_up"),
    path("s/<slug:token>/play/<slug:run_token>/report/", steps.report, name="report"),
    path("s/<slug:token>/question/", steps.question, name="question"),
    path("s/<slug:token>/leave/", steps.leave, name="leave"),
    path("s/<slug:token>/finished/", steps.finished, name="finished"),
    path("s/<slug:token>/debrief/", steps.debrief, name="debrief"),
]
