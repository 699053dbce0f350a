from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection

from studyplatform.studies.queries import working_spec
from studyplatform.studies.services.drafts import ChangedMeanwhile, change_settings
from studyplatform.studies.spec.values import fingerprint
from tests.support.editor import draft_study, stored


def test_of_admins_who_save_one_setting_at_once_exactly_one_succeeds(committed):
    study, caps = draft_study("blank"), range(1, 5)
    seen, together = fingerprint({"action_cap": None}), Barrier(len(caps))

    def save(cap):
        together.wait()
        try:
            change_settings(stored(study), "games", {"action_cap": cap}, seen=seen, actor=None)
            return cap
        except ChangedMeanwhile:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(len(caps)) as admins:
        saved = [cap for cap in admins.map(save, caps) if cap]
    assert saved == [working_spec(stored(study)).games.action_cap]
