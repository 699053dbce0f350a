from django.urls import include, path
from django.utils.module_loading import import_string

from studyplatform.catalog.kinds import all_kinds
from studyplatform.portal.views.steps import consent, ending, frame, games, questions

_steps = [
    path("", frame.resume, name="resume"),
    path("consent/", consent.consent_copy, name="consent_copy"),
    path("consent/download/", consent.consent_file, name="consent_file"),
    path("amendment/", consent.amendment, name="amendment"),
    path("eligibility/", questions.eligibility, name="eligibility"),
    path("device/", questions.device, name="device"),
    path("instructions/", questions.instructions, name="instructions"),
    path("questionnaire/", questions.questionnaire, name="questionnaire"),
    path("ready/", games.ready, name="ready"),
    path("play/", games.play, name="play"),
    path("play/<slug:run_token>/give-up/", games.give_up, name="give_up"),
    path("play/<slug:run_token>/report/", games.report, name="report"),
    *(
        path(f"{name}/", import_string(view), name=name)
        for kind in all_kinds()
        for name, view in kind.steps.items()
    ),
    path("question/", questions.after_game, name="question"),
    path("leave/", ending.leave, name="leave"),
    path("finished/", ending.finished, name="finished"),
    path("debrief/", ending.debrief, name="debrief"),
    path("release/", ending.release, name="release"),
]
urlpatterns = [path("s/<slug:token>/", include(_steps))]
