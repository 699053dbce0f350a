from django.urls import path

from studyplatform.console.views import imports

urlpatterns = [
    path("new-study/from-runs/", imports.study_from_runs, name="study_from_runs"),
    path("new-study/from-runs/<slug:token>/", imports.new_study_import, name="new_study_import"),
]
in_a_study = [
    path("results/imports/", imports.import_list, name="imports"),
    path("results/imports/<slug:token>/", imports.import_detail, name="import"),
]
