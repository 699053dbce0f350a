from django.urls import path

from studyplatform.console.views import games

urlpatterns = [
    path("", games.game_list, name="games"),
    path("<str:identifier>/opening.png", games.opening, name="game_opening"),
]
