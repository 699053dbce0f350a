from django.urls import path

from studyplatform.console.task_sets import submissions, views

urlpatterns = [
    path("", views.set_list, name="task_sets"),
    path("add-bundled", views.add_bundled, name="add_bundled_tasks"),  # no slash: not a set
    path("<slug:name>/", views.set_detail, name="task_set"),
    path("<slug:name>/score/", submissions.score_on_set, name="score_on_set"),
    path("<slug:name>/delete/", views.delete, name="delete_task_set"),
    path("<slug:name>/<int:pk>/", views.task_detail, name="set_task"),
]
