import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from studyplatform.bots.simulation.participant import WORKING_DEVICE
from studyplatform.participation.departure import end_early
from studyplatform.studies.models import Participant
from studyplatform.studies.wording import find_giveaways
from tests.support import factories
from tests.support.journeys import EVERYTHING, QUESTIONS, Tab

STEPS = [
    lambda tab, study: tab.answer(adult=1),
    lambda tab, study: tab.send(**WORKING_DEVICE),
    lambda tab, study: tab.answer(rules=0),
    lambda tab, study: tab.answer(age=30),
    lambda tab, study: tab.win(study),
    lambda tab, study: tab.answer(fun=1),
]


@pytest.mark.parametrize("taken", range(len(STEPS) + 1))
def test_every_step_offers_the_consent_copy_and_a_way_to_stop(db, taken):
    study = factories.specified_study(**EVERYTHING)
    tab = Tab.agreeing(study)
    for step in STEPS[:taken]:
        step(tab, study)
    base = f"/s/{study.participants.get().token}"
    assert f'href="{base}/consent/"' in tab.text
    assert f'href="{base}/leave/"' in tab.text
    assert find_giveaways(tab.text + tab.follow("../consent/").text) == []

    tab.follow("../leave/").send()
    has_played = taken >= 5
    assert study.participants.get().outcome == ("completed" if has_played else "stopped")


def test_every_early_outcome_has_a_page_of_its_own_that_offers_the_debrief(db):
    study, headings = factories.specified_study(), set()
    early = set(Participant.Outcome) - {Participant.Outcome.COMPLETED}
    for outcome in early:
        participant = factories.participant(study)
        end_early(participant, outcome)
        text = Tab.of(participant).text
        headings.add(re.search("<h1>(.+)</h1>", text)[1])
        assert find_giveaways(text) == []
        assert f"/s/{participant.token}/debrief/" in text
        assert participant.rights_token in text
    assert len(headings) == len(early)


def test_someone_who_timed_out_carries_on_only_if_there_is_room(db):
    study = factories.specified_study(cohort={"quota": 1})
    participant = factories.participant(study)
    end_early(participant, "timed_out")
    tab = Tab.of(participant)
    newcomer = factories.participant(study)

    assert "no place for you" in tab.send(carry_on="").text
    end_early(newcomer, "stopped")
    assert tab.twin().step == "finished"
    assert tab.send(carry_on="").win(study).answer().step == "debrief"


def test_someone_who_timed_out_and_read_the_debrief_is_not_blind_in_any_browser(db):
    study = factories.specified_study()
    participant = factories.participant(study)
    end_early(participant, "timed_out")
    tab = Tab.of(participant)

    assert tab.follow("../debrief/").step == "finished"
    assert "ARC-AGI-3" in tab.send(form=1).text
    Tab.of(participant).send(carry_on="").send()
    assert study.runs.get().blind is False


def test_the_code_needs_no_answer_about_release_and_the_answer_can_be_changed(db):
    study = factories.specified_study()
    participant = factories.participant(study)
    tab = Tab.of(participant).win(study).answer()
    code = study.participants.get().completion_code
    assert tab.text.index("ARC-AGI-3") < tab.text.index("records public?") < tab.text.index(code)

    for answer, stored in [("maybe", None), ("yes", True), ("no", False)]:
        assert code in tab.send(release=answer).text
        assert study.participants.get().allows_release is stored
    assert code in Tab.of(participant).text


def test_finishing_in_several_tabs_at_once_is_one_completion(committed):
    study = factories.specified_study(questions=QUESTIONS[-1:])
    participant = factories.participant(study)
    Tab.of(participant).win(study).answer()
    tabs = [Tab.of(participant) for _ in range(4)]
    start = Barrier(len(tabs))

    def finish(tab):
        start.wait()
        try:
            return re.search(r'id="completion-code"[^>]*>(\w+)', tab.answer(remarks="Ok").text)[1]
        finally:
            connection.close()

    with ThreadPoolExecutor(len(tabs)) as threads:
        codes = set(threads.map(finish, tabs))
    assert codes == {study.participants.get().completion_code}
    assert participant.answers.count() == 1


def test_a_preview_says_so_and_a_real_study_does_not(db):
    real, preview = factories.specified_study(), factories.specified_study()
    preview.preview_of = real
    preview.save()
    for study in (real, preview):
        tab = Tab(f"/join/{study.cohorts.get().token}/")
        for text in (tab.text, tab.send(choice="agree").text):
            assert ("Nothing that you do here counts" in text) == (study == preview)
