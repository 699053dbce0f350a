from django.urls import include, path

from studyplatform.api.routes import api

handler400 = "studyplatform.operations.refusals.bad_request"
handler403 = "studyplatform.console.views.refusals.forbidden"
handler404 = "studyplatform.console.views.refusals.not_found"

urlpatterns = [
    path("staff/", include("studyplatform.console.urls")),
    path("api/", api.urls),
    path("", include("studyplatform.operations.urls")),
    path("", include("studyplatform.portal.urls")),
]
