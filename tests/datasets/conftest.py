import pytest
from django.db import transaction

from tests.support.datasets import export, played_study


@pytest.fixture(scope="module")
def _played(django_db_setup, django_db_blocker, tmp_path_factory):
    with django_db_blocker.unblock(), transaction.atomic():
        cast = played_study()
        cast.folder = tmp_path_factory.mktemp("export") / "dataset"
        export(cast.study, cast.folder)
        yield cast
        transaction.set_rollback(True)


@pytest.fixture
def played(_played, db):
    """One study and its dataset for a whole module. What a test changes in it is rolled back."""
    return _played
