from django.urls import path

from studyplatform.console.views import runs

in_a_study = [
    path("runs/<slug:token>/replay/", runs.run_detail, name="replay"),
]
