from django.urls import include, path

urlpatterns = [
    path("staff/", include("studyplatform.console.urls")),
    path("", include("studyplatform.portal.urls")),
]
