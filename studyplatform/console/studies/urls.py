from django.urls import path

from studyplatform.console.editor import views
from studyplatform.console.studies import lifecycle
from studyplatform.console.studies import views as studies

urlpatterns = [
    path("", studies.study_list, name="studies"),
    path("new-study/", studies.new_study, name="new_study"),
    path("new-study/from-file/", studies.study_from_file, name="study_from_file"),
]
in_a_study = [
    path("", studies.overview, name="study"),
    path("rename/", studies.rename, name="rename_study"),
    path("status/", lifecycle.set_status, name="set_status"),
    path("close/", lifecycle.confirm_closing, name="close_study"),
    path("delete/", lifecycle.delete, name="delete_study"),
    path("protocol/", views.summary, name="protocol"),
    path("protocol/preview/", lifecycle.preview, name="preview_protocol"),
    path("protocol/checklist/", lifecycle.review, name="checklist"),
    path("protocol/discard/", lifecycle.discard, name="discard_draft"),
    path("protocol/versions/", views.history, name="protocol_versions"),
    path("protocol/versions/<int:number>/", views.version, name="protocol_version"),
    path("protocol/file/", views.upload, name="protocol_file"),
    path("protocol/study.toml", views.download, name="download_protocol"),
    path("protocol/<slug:name>/", views.step_page, name="protocol_step"),
    path("protocol/<slug:name>/add/", views.edit, name="add_question"),
    path("protocol/<slug:name>/<slug:key>/edit/", views.edit, name="edit_question"),
    path("protocol/<slug:name>/<slug:key>/arrange/", views.arrange, name="arrange_question"),
]
