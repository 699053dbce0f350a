from importlib import import_module

from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "studyplatform.operations"

    def ready(self) -> None:
        # Usually the package's __init__ does this, but engine workers must not pay for Celery.
        import_module("studyplatform.celery")
