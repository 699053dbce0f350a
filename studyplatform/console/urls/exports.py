from django.urls import path

from studyplatform.console.views import exports

in_a_study = [
    path("results/exports/", exports.exports, name="exports"),
    path("results/exports/<int:pk>.zip", exports.download, name="download_export"),
    path("results/exports/<int:pk>/cancel/", exports.cancel, name="cancel_export"),
    path("results/exports/<int:pk>/delete/", exports.delete, name="delete_export"),
]
