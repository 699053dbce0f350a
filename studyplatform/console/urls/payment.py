from django.urls import path

from studyplatform.console.views import erasure

in_a_study = [
    path("participants/<slug:pseudonym>/erase/", erasure.erase, name="erase"),
]
