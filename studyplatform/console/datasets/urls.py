from django.urls import path

from studyplatform.console.datasets import exports, imports

urlpatterns = [
    path("new-study/from-runs/", imports.study_from_runs, name="study_from_runs"),
    path("new-study/from-runs/<slug:token>/", imports.new_study_import, name="new_study_import"),
]
in_a_study = [
    path("results/exports/", exports.exports, name="exports"),
    path("results/exports/<int:pk>.zip", exports.download, name="download_export"),
    path("results/exports/<int:pk>/cancel/", exports.cancel, name="cancel_export"),
    path("results/exports/<int:pk>/delete/", exports.delete, name="delete_export"),
    path("results/imports/", imports.import_list, name="imports"),
    path("results/imports/<slug:token>/", imports.import_detail, name="import"),
]
