from datetime import timedelta

import pytest
from django.core import serializers
from django.test import Client
from django.utils import timezone

from studyplatform.privacy.erasure import erase
from studyplatform.studies.exits import cohort_link
from studyplatform.studies.models import (
    Browser,
    Cohort,
    Identifier,
    Invitation,
    Participant,
    Person,
    Study,
    Submission,
)
from studyplatform.studies.services import invitations
from studyplatform.studies.wording import find_giveaways
from tests.support import factories, recruiting
from tests.support.games import WINNING
from tests.support.recruiting import AGREE, agree, link

pytestmark = pytest.mark.django_db

PID = "5f3a9c0e7b1d4e2f8a6c0b9d"
OTHER = {"kind": "recruiter", "id_parameter": "pid"}


def from_prolific(cohort, submission="s1"):
    return link(cohort, f"?PROLIFIC_PID={PID}&STUDY_ID=st&SESSION_ID={submission}")


def invited(roster_id="s123"):
    cohort = recruiting.cohort(kind="invitations")
    invitations.invite_roster(cohort, [roster_id], actor=None)
    return cohort, f"/invitation/{cohort.invitations.get().token}/"


def about_people():
    models = (Person, Browser, Participant, Identifier, Submission, Invitation)
    return [serializers.serialize("json", model.objects.all()) for model in models]


def counts(cohort):
    return Cohort.objects.values_list("arrived", "declined", "turned_away").get(pk=cohort.pk)


def test_prolifics_ids_are_stored_only_on_consent(client):
    cohort = recruiting.cohort(kind="prolific")
    before = about_people()
    client.get(from_prolific(cohort))
    assert about_people() == before
    client.post(from_prolific(cohort), AGREE)
    assert Submission.objects.values_list("identifier__external_id", "external_id").get() == (
        PID,
        "s1",
    )


def test_another_browser_or_submission_is_the_same_participant_on_the_same_run(client):
    cohort = recruiting.cohort(kind="prolific", quota=1)
    agree(from_prolific(cohort), client)
    cookie = client.cookies["study_browser"].value
    run = factories.played(cohort.study, WINNING[:2], end=None, browser=cookie, recruiter_id=PID)

    for browser, submission in ((client, "s2"), (Client(), "s3")):
        before = about_people()
        assert "Welcome back" in browser.get(from_prolific(cohort, submission)).text
        assert about_people() == before
        assert run.token in browser.post(from_prolific(cohort, submission), follow=True).text
    assert run.token in client.get(from_prolific(cohort, "s2"), follow=True).text
    assert (Participant.objects.count(), Submission.objects.count()) == (1, 3)
    assert cohort.study.runs.get().verdict == "first"
    assert counts(cohort) == (1, 0, 0)


def test_someone_who_has_finished_is_not_invited_to_carry_on():
    cohort = recruiting.cohort(kind="prolific")
    factories.participant(cohort.study, recruiter_id=PID).cohort.participants.update(
        outcome="stopped", finished_at=timezone.now()
    )
    page = Client().get(from_prolific(cohort, "s2")).text
    assert "cannot do so again" in page
    assert "carry on" not in page.lower()


def test_one_person_is_one_participant_whichever_cohort(client):
    cohort = recruiting.cohort(kind="prolific")
    agree(from_prolific(cohort), client)
    resume = f"/s/{cohort.participants.get().token}/"
    assert (
        agree(from_prolific(recruiting.another_cohort(cohort.study, kind="prolific"))).url == resume
    )
    assert agree(link(recruiting.another_cohort(cohort.study)), client).url == resume
    assert Participant.objects.count() == 1


@pytest.mark.parametrize("settings", [{"kind": "prolific"}, {"kind": "sona"}, OTHER])
def test_the_link_as_pasted_with_nothing_filled_in_enrols_nobody(client, settings):
    cohort = recruiting.cohort(**settings)
    client.cookies["study_browser"] = factories.browser_token()
    name = cohort.id_parameter
    stand_ins = [f"?{name}={each}" for each in ("XXXX", "undefined", name, f"a&{name}=b")]
    for address in (cohort_link(cohort, ""), *(link(cohort, query) for query in stand_ins)):
        assert "link is incomplete" in agree(address, client).text
    assert not Participant.objects.exists()


def test_a_recruiter_may_add_its_parameter_to_a_link_that_has_it():
    agree(link(recruiting.cohort(**OTHER), "?pid=abc&pid="))
    assert Identifier.objects.get().external_id == "abc"


def test_refusing_has_its_own_exit_and_stores_nothing(client):
    prolific = recruiting.cohort(kind="prolific", exits={"no_consent": "NOPE1"})
    other = recruiting.cohort(**OTHER, exits={"no_consent": "https://a.example/no?id={id}"})
    before = about_people()
    for address, way_out in (
        (from_prolific(prolific), "https://app.prolific.com/submissions/complete?cc=NOPE1"),
        (link(other, "?pid=abc"), "https://a.example/no?id=abc"),
    ):
        assert f'href="{way_out}"' in client.post(address, {"choice": "decline"}, follow=True).text
    assert about_people() == before


@pytest.mark.parametrize(
    ("status", "dates", "words"),
    [
        ("draft", {}, "has not opened yet"),
        ("paused", {}, "is paused"),
        ("closed", {}, "not taking new participants"),
        ("open", {"opens_at": 1}, "UTC, which is in"),
        ("open", {"closes_at": -1}, "time for joining has passed"),
        ("open", {}, "is full"),
    ],
)
def test_a_newcomer_is_turned_away_politely_and_a_participant_is_not(client, status, dates, words):
    cohort = recruiting.cohort(kind="prolific", quota=1)
    agree(link(cohort, "?PROLIFIC_PID=early"), client)
    Study.objects.update(status=status)
    Cohort.objects.update(**{key: timezone.now() + timedelta(days) for key, days in dates.items()})

    page = agree(from_prolific(cohort)).text
    assert (words in page, "return your submission" in page) == (True, True)
    assert (find_giveaways(page), "Secret title" in page) == ([], False)
    assert (Participant.objects.count(), counts(cohort)) == (1, (2, 0, 1))
    assert client.get(link(cohort, "?PROLIFIC_PID=early")).url.startswith("/s/")


def test_someone_reading_while_the_last_seat_goes_is_sent_to_the_exit_for_that(client):
    cohort = recruiting.cohort(**OTHER, quota=1, exits={"turned_away": "https://a.example/{id}"})
    client.get(link(cohort, "?pid=slow"))
    agree(link(cohort, "?pid=quick"))
    assert 'href="https://a.example/slow"' in client.post(link(cohort, "?pid=slow"), AGREE).text


def test_each_visitor_is_counted_once_by_how_their_visit_ended(client):
    cohort = recruiting.cohort(**OTHER)
    address = link(cohort, "?pid=one")
    Client().head(address)
    Client().get(address, headers={"Sec-Purpose": "prefetch"})
    assert counts(cohort) == (0, 0, 0)
    for _ in range(2):
        client.get(address)
        client.post(address, {"choice": "decline"}, follow=True)
    assert counts(cohort) == (1, 1, 0)
    agree(address, client)
    assert counts(cohort) == (1, 0, 0)
    client.get(link(cohort, "?pid=two"))
    assert counts(cohort) == (2, 0, 0)


def test_only_consenting_uses_an_invitation_and_its_holder_can_come_back(client):
    cohort, address = invited()
    before = about_people()
    Client().head(address)
    Client().get(address)
    assert "That’s fine" in client.post(address, {"choice": "decline"}, follow=True).text
    assert about_people() == before

    resume = agree(address, client).url
    assert cohort.invitations.get().state == "used"
    assert (Identifier.objects.get().external_id, Person.objects.get().basis) == (
        "s123",
        "roster_id",
    )
    assert client.get(address).url == agree(address).url == resume
    assert Participant.objects.count() == 1


def test_generated_invitations_are_different_people_with_no_identifier(client):
    cohort = recruiting.cohort(kind="invitations", invitations=2)
    for invitation in cohort.invitations.all():
        agree(f"/invitation/{invitation.token}/", client)
    assert (Participant.objects.count(), Identifier.objects.count()) == (2, 0)


def test_a_revoked_invitation_admits_nobody_and_a_new_one_finds_the_same_person(client):
    cohort, address = invited()
    resume = agree(address, client).url
    invitations.revoke_invitations(cohort, [1], actor=None)
    assert "has been withdrawn" in agree(address).text
    assert client.get(resume, follow=True).status_code == 200

    invitations.invite_roster(cohort, ["S123"], actor=None)
    assert agree(f"/invitation/{cohort.invitations.get(number=2).token}/").url == resume


@pytest.mark.parametrize(
    ("kind", "words"), [("lab", "your seat"), ("invitations", "by invitation")]
)
def test_some_cohorts_admit_nobody_by_their_link(kind, words):
    assert words in agree(link(recruiting.cohort(kind=kind))).text
    assert not Participant.objects.exists()


def test_someone_erased_cannot_join_that_study_again_but_can_join_another(client):
    by_id, by_browser = recruiting.cohort(kind="prolific"), recruiting.cohort()
    for address in (from_prolific(by_id), link(by_browser), invited()[1]):
        agree(address, client)
        erase(Participant.objects.get(), actor=None)
        assert "cannot join this study again" in agree(address, client).text
        assert not Participant.objects.exists()
    assert agree(from_prolific(recruiting.cohort(kind="prolific"))).status_code == 302
