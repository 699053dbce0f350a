from django.urls import path

from studyplatform.agents.pages.routes import routes_to
from studyplatform.console.scores import views

urlpatterns = [
    *routes_to(views.for_readers, views.found_cards_page, views.card_replay_data),
    path("publish/", views.publish_cards, name="publish_cards"),
    path("ablation/", views.ablation, name="ablation"),
    path("ablation.csv", views.download_ablation, name="download_ablation"),
]
