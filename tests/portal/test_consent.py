"""The consent text, the copy to keep, and amendments."""

import html

import pytest

from studyplatform.studies.consent_form import PassageChange, changes_between, consent_text
from studyplatform.studies.spec.protocol import ProtocolSpec
from studyplatform.studies.wording import find_giveaways, render_markdown
from tests.support import factories
from tests.support.games import WINNING
from tests.support.journeys import EVERYTHING, QUESTIONS, Tab, amend

pytestmark = pytest.mark.django_db
NEW_CONTACT = {"contact": "new@example.org"}


def shown(**sections):
    return render_markdown(consent_text(ProtocolSpec.model_validate(sections)))


def study_of(count, **sections):
    return factories.specified_study(*(factories.game_version() for _ in range(count)), **sections)


def test_the_text_holds_the_studys_details_and_gives_nothing_away():
    terms = {"ethics_reference": "E-17", "minimum_age": 21, "retention_days": 1} | NEW_CONTACT
    text = shown(consent=terms, pay={"currency": "GBP", "base": "4.5", "per_level": "0.1"})
    for fact in ("E-17", "new@example.org", "21 or older", "1 day after", "4.50 GBP", "0.10 GBP"):
        assert fact in text
    assert "Run by" not in text
    assert "0.00" not in text
    assert find_giveaways(text) == []


@pytest.mark.parametrize(
    "line", ["*a* _b_ `c`", "[a](http://b.test) <http://b.test>", "<b>&amp;</b> \\*", "a\n\n# b"]
)
def test_a_one_line_field_stays_text(line):
    expected = html.escape(" ".join(line.split()), quote=False)
    assert f"</strong> {expected}</li>" in shown(consent={"institution": line})


def test_changes_are_whole_passages_and_ignore_wrapping():
    old, new = "One\ntwo.\n\nGone.\n\n- a\n- b", "One two.\n\n- a\n- c\n\nMore."
    assert changes_between(old, new) == [
        PassageChange("Gone.", ""),
        PassageChange("- b", "- c\n\nMore."),
    ]


def test_the_copy_stands_alone_and_holds_every_version_agreed_to():
    study = study_of(1, consent={"contact": "old@example.org"})
    participant = factories.participant(study)
    amend(study, consent=NEW_CONTACT)
    tab = Tab.of(participant).send(choice="agree").follow("../leave/").send()

    file = tab.client.get(f"/s/{participant.token}/consent/download/")
    assert file["Content-Disposition"].startswith("attachment")
    agreed = f"Agreed on {participant.consents.earliest('pk').given_at:%Y-%m-%d %H:%M} UTC"
    for text in (file.text, tab.follow("../consent/").text):
        assert text.index("Version 2") < text.index("new@") < text.index("Version 1")
        assert all(part in text for part in ("old@", agreed, participant.rights_token))
    assert not any(part in file.text for part in ("<link", "<script", "<img", participant.token))


def test_an_amendment_waits_for_the_end_of_the_game_and_shows_what_changed():
    study = study_of(2, consent={"contact": "old@example.org"})
    participant = factories.participant(study)
    run = factories.run(participant)
    amended = amend(study, consent=NEW_CONTACT)

    tab = Tab.of(participant)
    assert tab.step == "play"
    assert factories.play(run, WINNING).end_reason == "won"
    tab.follow("../").answer()
    changes = tab.text.partition("What changed")[2].partition("Read the whole form")[0]
    assert changes.index("old@example.org") < changes.index("new@example.org")
    assert "What we record" not in changes

    stale = tab.twin()
    tab.send(choice="agree").send()
    assert stale.send(choice="decline").step == "play"
    old, new = participant.consents.order_by("pk")
    assert (bool(old.ended_at), new.ended_at, new.version.version) == (True, None, 2)
    assert list(study.runs.order_by("pk").values_list("protocol", "consent")) == [
        (run.protocol_id, old.pk),
        (amended.pk, new.pk),
    ]


def test_no_game_starts_before_agreeing_and_only_the_text_that_was_read_is_agreed_to():
    study = study_of(1)
    participant = factories.participant(study)
    tab = Tab.of(participant)
    amend(study, consent=NEW_CONTACT)
    assert (tab.send().step, study.runs.count()) == ("amendment", 0)

    amend(study, consent={"retention_days": 3000})
    assert "changed while you were reading" in tab.send(choice="agree").text
    assert participant.consents.count() == 1
    assert tab.send(choice="agree").step == "ready"


def test_declining_an_amendment_ends_the_participation():
    study = study_of(1)
    participant = factories.participant(study)
    amend(study, consent=NEW_CONTACT)
    assert "did not agree to the new form" in Tab.of(participant).send(choice="decline").text
    assert study.participants.get().outcome == "no_consent"
    assert participant.consents.get().ended_at


def test_an_amendment_that_leaves_the_text_alone_leaves_participants_on_their_version():
    study = study_of(2)
    participant = factories.participant(study)
    amend(study, games={"per_person": 1})
    assert "Game 1 of 2" in Tab.of(participant).text


def test_someone_who_has_played_everything_completes_without_being_asked_again():
    study = study_of(2, games={"per_person": 1}, questions=QUESTIONS[-1:])
    tab = Tab.of(factories.participant(study)).win(study)
    amend(study, consent=NEW_CONTACT, games={"per_person": 2})
    assert tab.answer().answer(remarks="Good").step == "debrief"
    assert study.participants.get().outcome == "completed"


@pytest.mark.parametrize(("new_pool", "games_left"), [("a", 0), ("cde", 2), ("pc", 1), ("p", 0)])
def test_the_new_protocol_may_have_other_games_and_questions(new_pool, games_left):
    """Everyone has practised on p and played a. Neither can be given to them again."""
    versions = {name: factories.game_version() for name in "pacde"}
    pool = [versions[name].identifier for name in new_pool]
    study = factories.specified_study(
        versions["a"], factories.game_version(), games={"practice": versions["p"].identifier}
    )
    other = study.protocols.get().pool.exclude(game_version=versions["a"]).get().game_version
    participant = factories.participant(study)
    browser = factories.people.register_browser(participant.cookie)
    browser.exposures.create(game_name=other.game.name)  # so that a is given first
    tab = Tab.of(participant).win(study).win(study).answer()
    amend(study, consent=NEW_CONTACT, games={"pool": pool, "practice": None}, questions=QUESTIONS)

    tab.follow("../").send(choice="agree")
    for number in range(2, 2 + games_left):
        assert f"Game {number} of {1 + games_left}" in tab.text
        tab.win(study).answer(fun=3)
    assert tab.answer(remarks="Done").step == "debrief"
    names = list(study.runs.values_list("game_name", flat=True))
    assert len(set(names)) == len(names) == 2 + games_left


def test_an_amendment_during_screening_asks_only_what_is_new():
    study = study_of(1, **EVERYTHING)
    tab = Tab.agreeing(study).answer(adult=1)
    added = EVERYTHING["eligibility"][0] | {"key": "awake", "text": "Are you awake?"}
    amend(study, consent=NEW_CONTACT, eligibility=[*EVERYTHING["eligibility"], added])

    tab.follow("../").send(choice="agree")
    assert list(tab.page.forms[0].controls) == ["answer-awake"]
    assert tab.answer(awake=1).step == "device"
