import re

import pytest
from django.core.management import CommandError
from django.test import Client

from studyplatform.accounts import staffing
from studyplatform.accounts.models import RecoveryCode, SecondFactor
from studyplatform.accounts.sign_in import FAILURES_PER_ACCOUNT
from tests.support.commands import output_of
from tests.support.staff import (
    PASSWORD,
    account,
    app_code,
    client_of,
    is_signed_in,
    recovery_codes_in,
    sign_in,
    turn_on_two_factor,
    url,
    verbs,
)

pytestmark = pytest.mark.django_db


def with_code(staff, code):
    client = Client()
    assert sign_in(client, staff).url.startswith(url("login_code"))
    assert not is_signed_in(client)
    client.post(url("login_code"), {"code": code})
    return is_signed_in(client)


def test_turning_it_on_takes_the_password_and_a_right_code():
    staff = account()
    client, elsewhere = client_of(staff), client_of(staff)
    secret = re.search(r'id="secret">([^<]+)', client.get(url("two_factor")).text)[1]
    for code, password, cause in [
        (app_code(secret, 5), PASSWORD, "That code is wrong"),
        ("１２３４５６", PASSWORD, "That code is wrong"),  # noqa: RUF001
        (app_code(secret), "wrong", "not your current password"),
    ]:
        refused = client.post(url("two_factor"), {"code": code, "password": password}).text
        assert cause in refused
        assert secret in refused
    assert not SecondFactor.objects.exists()

    _, codes = turn_on_two_factor(client)
    assert len(set(codes)) == 10
    assert codes[0].replace("-", "") not in str(list(RecoveryCode.objects.values()))
    assert is_signed_in(client)
    assert not is_signed_in(elsewhere)
    reloaded = client.post(url("two_factor"), {"code": app_code(secret), "password": PASSWORD})
    assert "10 recovery codes left" in reloaded.text
    assert with_code(staff, codes[0])


def test_each_code_works_once():
    secret, codes = turn_on_two_factor(client_of(staff := account()))
    code = app_code(secret, 1)
    assert not with_code(staff, app_code(secret, 4))
    assert with_code(staff, f"{code[:3]} {code[3:]}")
    assert not with_code(staff, code)
    assert with_code(staff, codes[3].upper())
    assert not with_code(staff, codes[3])
    assert not with_code(staff, turn_on_two_factor(client_of(account()))[1][0])
    assert {"turn_on_two_factor", "fail_code", "use_recovery_code"} < set(verbs(staff.subject))


def test_the_password_does_not_buy_more_guesses_at_the_code():
    _, codes = turn_on_two_factor(client_of(staff := account()))
    for _ in range(FAILURES_PER_ACCOUNT):
        assert not with_code(staff, "wrong")
    assert not with_code(staff, codes[0])
    assert RecoveryCode.objects.count() == 10


def test_the_second_step_needs_the_first_and_lapses_with_the_password(client):
    _, codes = turn_on_two_factor(client_of(staff := account()))
    assert "lapsed" in client.post(url("login_code"), {"code": codes[0]}, follow=True).text
    sign_in(client, staff)
    staffing.set_password(staff, "quince ladder 9")
    assert "lapsed" in client.post(url("login_code"), {"code": codes[0]}, follow=True).text
    assert not is_signed_in(client)


def test_renewing_the_codes_and_turning_it_off_take_the_password():
    client = client_of(staff := account())
    _, old = turn_on_two_factor(client)
    client.post(url("two_factor"), {"action": "turn_off", "password": "wrong"})
    client.post(url("staff_account", staff.pk), {"action": "remove_second_factor"})
    new = recovery_codes_in(
        client.post(url("two_factor"), {"action": "renew", "password": PASSWORD})
    )
    assert not with_code(staff, old[0])
    assert with_code(staff, new[0])
    client.post(url("two_factor"), {"action": "turn_off", "password": PASSWORD})
    assert is_signed_in(client)
    assert sign_in(Client(), staff).url == "/staff/"


def test_an_operator_or_the_command_line_removes_a_lost_second_factor(staff_client):
    staff, operator = account(is_superuser=False), account()
    turn_on_two_factor(lost_phone := client_of(staff))
    turn_on_two_factor(client_of(operator))

    staff_client.post(url("staff_account", staff.pk), {"action": "remove_second_factor"})
    assert not is_signed_in(lost_phone)
    output_of("remove_second_factor", operator)
    assert [sign_in(Client(), each).url for each in (staff, operator)] == ["/staff/"] * 2
    with pytest.raises(CommandError, match="does not use two-factor"):
        output_of("remove_second_factor", operator)
    with pytest.raises(CommandError, match="no account 'nobody'"):
        output_of("remove_second_factor", "nobody")
