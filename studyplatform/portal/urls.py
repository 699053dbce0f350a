from django.urls import include, path
from django.views.generic import TemplateView

from studyplatform.portal import arcade, entry, rights, scores, seats, steps

app_name = "portal"
urlpatterns = [
    path("", TemplateView.as_view(template_name="portal/home.html"), name="home"),
    *arcade.urlpatterns,
    path("scores/", include(scores)),
    path("scorecards/<slug:token>", scores.card_link, name="card_link"),
    *entry.urlpatterns,
    *seats.urlpatterns,
    *steps.urlpatterns,
    *rights.urlpatterns,
]
