from django.urls import path

from studyplatform.server import health, views

app_name = "operations"
urlpatterns = [
    path("health/live", views.live, name="live"),
    path("health/ready", views.ready, name="ready"),
    *(path(f"health/ready/{part}", views.ready, {"part": part}) for part in health.PARTS),
    path("metrics", views.metrics, name="metrics"),
]
