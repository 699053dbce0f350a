from django.urls import path

from studyplatform.console.views import submissions, task_sets

urlpatterns = [
    path("", task_sets.set_list, name="task_sets"),
    path("add-bundled", task_sets.add_bundled, name="add_bundled_tasks"),  # no slash: not a set
    path("<slug:name>/", task_sets.set_detail, name="task_set"),
    path("<slug:name>/score/", submissions.score_on_set, name="score_on_set"),
    path("<slug:name>/delete/", task_sets.delete, name="delete_task_set"),
    path("<slug:name>/<int:pk>/", task_sets.task_detail, name="set_task"),
]
