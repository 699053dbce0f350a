from django.apps import AppConfig


class ParticipationConfig(AppConfig):
    name = "studyplatform.participation"
    label = "fieldwork"  # stored in every database, by its tables and migrations
