from django.apps import AppConfig


class ResultsConfig(AppConfig):
    name = "studyplatform.results"
    label = "analysis"  # stored in every database, by its tables and migrations
