from django.urls import path

from studyplatform.console.views import people

in_a_study = [path("participants/", people.participants, name="participants")]
