from django.urls import path

from studyplatform.portal.views import entry

urlpatterns = [
    path("join/<slug:token>/", entry.join, name="join"),
    path("join/<slug:token>/declined/", entry.declined, name="declined"),
]
