from django.urls import path

from studyplatform.console.views import studies

urlpatterns = [
    path("", studies.study_list, name="studies"),
    path("new-study/", studies.new_study, name="new_study"),
]
in_a_study = [
    path("", studies.overview, name="study"),
    path("status/", studies.set_status, name="set_status"),
    path("add-cohort/", studies.add_cohort, name="add_cohort"),
]
