import pytest
from django.core.exceptions import ValidationError
from django.test import Client
from django.utils import timezone

from studyplatform.accounts.models import AuditEntry, Staff, StaffLink
from studyplatform.catalog.models import Game
from studyplatform.studies.models import Role
from studyplatform.studies.queries import role_of, rooms_for
from studyplatform.studies.services import team
from tests.support import factories
from tests.support.staff import (
    account,
    client_of,
    lab_room,
    link_in,
    new_account,
    sign_in,
    url,
    verbs,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def study():
    return factories.study()


@pytest.fixture
def admin(study):
    return factories.member(study, Role.ADMIN)


def invite(admin, study, role="researcher", **more):
    form = {"invitee": "<b>A colleague</b>", "role": role} | more
    return client_of(admin).post(url("team", study.slug), form)


def change(admin, staff, study, name="member", **form):
    address = url(name, study.slug, study.memberships.get(staff=staff).pk)
    return client_of(admin).post(address, form, follow=True)


def test_an_invitation_creates_one_account_with_its_role(study, admin, client):
    room, _ = lab_room(study), lab_room(study)
    shown = invite(admin, study, "proctor", rooms=[room.pk])
    assert "&lt;b&gt;A colleague" in shown.text
    link = link_in(shown)
    assert link.split("/")[-2] not in str(
        [*StaffLink.objects.values(), *AuditEntry.objects.values()]
    )

    for _ in range(2):
        assert room.name in Client().get(link).text
    assert "taken" in client.post(link, new_account(admin.username.upper())).text
    assert client.post(link, new_account("newcomer"), follow=True).status_code == 200
    newcomer = Staff.objects.get(username="newcomer")
    assert list(rooms_for(newcomer, study)) == [room]
    assert not newcomer.is_designer

    assert "used already" in Client().post(link, new_account("second")).text
    assert not Staff.objects.filter(username="second").exists()
    assert verbs(f"study:{study}")[-2:] == ["invite_member", "join_team"]


def test_an_existing_account_signs_in_to_accept(study, admin, client):
    link, colleague = link_in(invite(admin, study)), account(is_superuser=False)
    assert "still unused" in client_of(admin).post(link).text
    assert role_of(admin, study) == Role.ADMIN

    offer = sign_in(client, colleague, query_params={"next": link}, follow=True)
    assert f"Accept as {colleague}" in offer.text
    assert role_of(colleague, study) is None
    assert client.post(link).url == url("study", study.slug)
    assert role_of(colleague, study) == Role.RESEARCHER


def test_invitations_expire_and_can_be_withdrawn(study, admin, client):
    expired = link_in(invite(admin, study))
    StaffLink.objects.update(expires_at=timezone.now())
    withdrawn = link_in(invite(admin, study))
    revoke = url("revoke_team_invitation", study.slug, study.team_invitations.latest("pk").pk)
    assert "A colleague" not in client_of(admin).post(revoke, follow=True).text
    assert "already used, withdrawn" in client_of(admin).post(revoke, follow=True).text
    assert "has expired" in client.post(expired, new_account("late")).text
    assert "was withdrawn" in client.post(withdrawn, new_account("late")).text
    assert study.memberships.count() == 1


def test_a_proctor_needs_lab_rooms_of_this_study(study, admin):
    refused = invite(admin, study, "proctor").text
    assert "Choose the rooms" in refused
    assert "A colleague" in refused
    for wrong in (lab_room(factories.study()), study.cohorts.get()):
        assert "valid choice" in invite(admin, study, "proctor", rooms=[wrong.pk]).text
        with pytest.raises(ValidationError, match="only this study’s lab rooms"):
            team.invite(study, "x", Role.PROCTOR, [wrong], actor=admin)
    assert not StaffLink.objects.exists()


def test_changes_take_effect_on_the_next_request(study, admin):
    room, member = lab_room(study), factories.member(study, Role.RESEARCHER)
    session = client_of(member)

    def opened():
        return [session.get(url(name, study.slug)).status_code for name in ("runs", "team")]

    assert opened() == [200, 403]
    change(admin, member, study, role="proctor", rooms=[room.pk])
    assert opened() == [403, 403]
    assert list(rooms_for(member, study)) == [room]
    change(admin, member, study, role="admin", rooms=[room.pk])
    assert opened() == [200, 200]
    assert not room.proctors.exists()
    change(admin, member, study, "remove_member")
    assert opened() == [404, 404]


def test_a_study_keeps_an_admin_who_can_sign_in(study, admin):
    second = factories.member(study, Role.ADMIN)
    Staff.objects.filter(pk=second.pk).update(is_active=False)
    assert "the only admin" in change(admin, admin, study, role="researcher").text
    assert "the only admin" in change(admin, admin, study, "remove_member").text

    Staff.objects.update(is_active=True)
    assert change(admin, admin, study, "remove_member").redirect_chain == [("/staff/", 302)]
    assert study.memberships.get().staff == second


def test_a_former_admins_invitations_stop_working(study, admin):
    leaver = factories.member(study, Role.ADMIN)
    theirs, ours = link_in(invite(leaver, study, "admin")), link_in(invite(admin, study))
    change(admin, leaver, study, "remove_member")
    assert client_of(leaver).post(theirs).status_code == 410
    assert Client().get(ours).status_code == 200


def test_a_refusal_tells_staff_why_and_where_to_go(study, admin, client):
    researcher = client_of(factories.member(study, Role.RESEARCHER))
    refused = researcher.get(url("team", study.slug)).text
    for said in ("for the study’s admins", "is researcher", str(admin), url("runs", study.slug)):
        assert said in refused
    assert "for designers" in researcher.get(url("games")).text

    other = factories.study()
    assert "Secret title" not in researcher.get(url("team", other.slug)).text
    for plain in (client.get("/staff/nowhere/"), researcher.get("/nowhere/")):
        assert "studyplatform" not in plain.text


def test_opening_boards_show_only_where_a_role_needs_them():
    practice, own, held_out = versions = [factories.game_version() for _ in range(3)]
    Game.objects.update(visibility=Game.Visibility.HELD_OUT)
    study = factories.study(own, practice_game=practice)
    factories.study(held_out)

    def seen(staff):
        client = client_of(staff)
        return [v for v in versions if client.get(url("game_opening", v)).status_code == 200]

    assert seen(factories.member(study, Role.PROCTOR)) == []
    assert seen(factories.member(study, Role.RESEARCHER)) == [practice, own]
    assert seen(factories.member(study, Role.ADMIN)) == [practice, own]
    assert seen(account(is_superuser=False, can_design=True)) == versions
