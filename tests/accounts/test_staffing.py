import pytest
from django.test import Client

from studyplatform.accounts.models import Access, Staff, StaffLink
from studyplatform.accounts.sign_in import FAILURES_PER_ACCOUNT
from studyplatform.cli.management.commands import serve
from studyplatform.server.serving import Address
from studyplatform.studies.models import Role
from tests.support import factories
from tests.support.staff import (
    account,
    client_of,
    is_signed_in,
    link_in,
    new_account,
    sign_in,
    turn_on_two_factor,
    url,
    verbs,
)

pytestmark = pytest.mark.django_db


def set_up_link():
    return serve.Command().prepare(Address("127.0.0.1", 8000)).get("Set-up link")


def invite(client, access):
    return link_in(client.post(url("staff"), {"invitee": "A colleague", "access": access}))


def act(client, staff, action, **more):
    return client.post(url("staff_account", staff.pk), {"action": action} | more, follow=True)


def test_serve_offers_a_set_up_link_until_there_is_an_account(client):
    link, from_another_start = set_up_link(), set_up_link()
    assert "set-up link" in client.get(url("login")).text
    assert (
        "too short"
        in client.post(link, new_account("first") | {"password1": "x1", "password2": "x1"}).text
    )
    assert client.post(link, new_account("first")).url == "/staff/"
    assert is_signed_in(client)
    assert Staff.objects.get().access == Access.OPERATOR

    for spent in (link, from_another_start):
        assert Client().post(spent, new_account("second")).status_code == 410
    assert set_up_link() is None


def test_an_invitation_makes_a_designer_or_raises_an_account(staff_client, client):
    client.post(invite(staff_client, "designer"), new_account("designer"))
    opened = [client.get(url(name)).status_code for name in ("games", "new_study", "staff")]
    assert opened == [200, 200, 403]

    link = invite(staff_client, "designer")
    assert "still unused" in staff_client.post(link).text  # and it lowers nobody
    member = client_of(account(is_superuser=False))
    assert member.get(url("games")).status_code == 403
    member.post(link)
    assert member.get(url("games")).status_code == 200


def test_a_link_serves_only_its_own_purpose(staff_client, client):
    token = invite(staff_client, "member").split("/")[-2]
    for name in ("set_up", "password_reset"):
        assert "not known here" in client.get(url(name, token)).text
    staff_client.post(url("revoke_staff_invitation", StaffLink.objects.get().pk))
    assert "withdrawn" in client.get(url("staff_invitation", token)).text


def test_deactivating_ends_sessions_and_links_for_good(staff_client):
    leaver = account()
    session = client_of(leaver)
    links = [invite(session, "operator"), link_in(act(staff_client, leaver, "reset_password"))]
    act(staff_client, leaver, "deactivate")
    assert "do not match" in sign_in(Client(), leaver).text

    act(staff_client, leaver, "reactivate")
    assert not is_signed_in(session)
    assert [Client().get(link).status_code for link in links] == [410, 410]
    assert sign_in(Client(), leaver).status_code == 302
    assert {"deactivate_account", "reactivate_account"} < set(verbs(leaver.subject))


def test_an_operator_cannot_lock_themselves_out_or_keep_a_way_back_in(staff_client):
    operator = account()
    client = client_of(operator)
    assert "Another operator" in act(client, operator, "deactivate").text
    assert "Another operator" in act(client, operator, "change_access", access="member").text
    assert "Nothing was changed" in act(staff_client, operator, "change_access", access="?").text
    kept = invite(client, "operator")
    act(staff_client, operator, "change_access", access="designer")
    assert client.get(url("staff")).status_code == 403
    assert client.post(kept).status_code == 410


def test_a_reset_link_sets_a_password_once_and_keeps_the_second_factor(staff_client, client):
    staff = account(is_superuser=False)
    turn_on_two_factor(old_session := client_of(staff))
    for _ in range(FAILURES_PER_ACCOUNT):
        sign_in(Client(), staff, "forgotten")
    replaced, link = (link_in(act(staff_client, staff, "reset_password")) for _ in range(2))
    form = {"new_password1": "quince ladder 9", "new_password2": "quince ladder 9"}

    assert client.post(replaced, form).status_code == 410
    assert client.post(link, form).url == url("login")
    assert client.post(link, form).status_code == 410
    assert not is_signed_in(client)
    assert not is_signed_in(old_session)
    assert sign_in(Client(), staff, "quince ladder 9").url.startswith(url("login_code"))


def test_the_top_bar_offers_only_what_opens():
    def offered(staff):
        page = client_of(staff).get(url("account")).text
        return [name for name in ("games", "staff", "audit_log") if f'href="{url(name)}"' in page]

    assert offered(factories.member(factories.study(), Role.ADMIN)) == []
    assert offered(account(is_superuser=False, can_design=True)) == ["games"]
    assert offered(account()) == ["games", "staff", "audit_log"]
