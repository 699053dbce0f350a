from django.urls import include, path
from django.views.generic import TemplateView

from studyplatform.agents.pages.routes import routes_to
from studyplatform.portal.urls import entry, lab, rights, steps
from studyplatform.portal.views import arcade, scores
from studyplatform.portal.views.scores import card_link

app_name = "portal"
urlpatterns = [
    path("", TemplateView.as_view(template_name="portal/home.html"), name="home"),
    path("arcade/", arcade.index, name="arcade"),
    path("arcade/<slug:name>/", arcade.game, name="arcade_game"),
    path("arcade/<slug:name>/cover.png", arcade.cover, name="arcade_cover"),
    path("arcade/<slug:name>/play/", arcade.play, name="arcade_play"),
    path("scores/", include(routes_to(scores))),
    path("scorecards/<slug:token>", card_link, name="card_link"),
    *entry.urlpatterns,
    *lab.urlpatterns,
    *steps.urlpatterns,
    *rights.urlpatterns,
]
