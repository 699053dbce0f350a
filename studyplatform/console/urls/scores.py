from django.urls import path

from studyplatform.agents.pages.routes import routes_to
from studyplatform.console.views import ablation, scores

urlpatterns = [
    *routes_to(scores),
    path("publish/", scores.publish_cards, name="publish_cards"),
    path("ablation/", ablation.ablation, name="ablation"),
    path("ablation.csv", ablation.download_ablation, name="download_ablation"),
]
