from importlib import import_module

from django.apps import AppConfig
from django.db.backends.signals import connection_created

from studyplatform.fieldwork import checkpoints


class OperationsConfig(AppConfig):
    name = "studyplatform.operations"

    def ready(self) -> None:
        # Usually the package's __init__ does this, but engine workers must not pay for Celery.
        import_module("studyplatform.celery")
        connection_created.connect(checkpoints.take_over)
