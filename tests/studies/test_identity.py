from studyplatform.studies.services.people import adopt_identity_key
from tests.support import factories


def test_another_identity_key_is_noticed_once_anyone_is_known_by_the_old_one(db, settings):
    assert adopt_identity_key()
    settings.IDENTITY_KEY = "second"
    assert adopt_identity_key()

    factories.participant(factories.study())
    settings.IDENTITY_KEY = "third"
    assert not adopt_identity_key()
    assert adopt_identity_key(even_if_changed=True)
    assert adopt_identity_key()
