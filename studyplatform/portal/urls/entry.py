from django.urls import path

from studyplatform.portal.views import entry

urlpatterns = [
    path("join/<slug:token>/", entry.join, name="join"),
    path("join/<slug:token>/declined/", entry.join, {"declined": True}, name="declined"),
    path("invitation/<slug:token>/", entry.invitation, name="invitation"),
    path(
        "invitation/<slug:token>/declined/",
        entry.invitation,
        {"declined": True},
        name="invitation_declined",
    ),
]
