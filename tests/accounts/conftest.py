import pytest

from tests.support.staff import QUICK_HASHERS


@pytest.fixture(autouse=True)
def _quick_hashing(settings):
    settings.PASSWORD_HASHERS = QUICK_HASHERS
