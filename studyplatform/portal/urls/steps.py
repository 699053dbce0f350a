from django.urls import path

from studyplatform.portal.views import steps

urlpatterns = [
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
