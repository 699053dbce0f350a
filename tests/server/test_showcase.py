import pytest

from studyplatform.demo import showcase, task_study
from studyplatform.participation import simulation
from studyplatform.results.releases.queries import contents_of
from studyplatform.studies.spec.protocol import Games
from tests.support import factories
from tests.support.games import RIGHT


def test_filling_goes_on_after_a_stop_and_removal_lasts(db, monkeypatch):
    waves = (showcase.Wave("Pilot", 2, "pilot"), showcase.Wave("Main", 3, "v1"))
    monkeypatch.setattr(showcase, "WAVES", waves)
    games = Games(pool=[factories.game_version().identifier], hard_minutes=30)
    study = showcase.prepare(games)

    def simulate(cohort, participants):
        for _ in range(participants):
            factories.played(study, [RIGHT] * 3, cohort=study.cohorts.get(name=cohort))
            if study.participants.count() == 3:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        showcase.fill(study, simulate)
    assert showcase.is_unfinished(showcase.prepare(games))
    showcase.fill(study, simulate)

    assert not showcase.is_unfinished(study)
    pilot, last = map(contents_of, study.releases.filter(simulated=True).order_by("pk"))
    assert (pilot.runs_counted, last.runs_counted, last.runs_excluded_by_hand) == (2, 2, 3)
    assert study.exports.get().simulated
    assert study.participants.filter(answers__key="puzzle_games").count() == 5

    simulation.remove_simulated_data(study)
    assert not showcase.is_unfinished(showcase.prepare(games))
    assert not study.releases.exists()


def test_the_study_of_tasks_is_owed_its_solvers_until_they_are_removed(db):
    assert task_study.solvers_due() == 0
    study = task_study.prepare()
    factories.participant(study, cohort=study.cohorts.get(simulated=True))
    assert task_study.solvers_due() == task_study.SOLVERS - 1

    simulation.remove_simulated_data(study)
    assert task_study.prepare() == study
    assert task_study.solvers_due() == 0
