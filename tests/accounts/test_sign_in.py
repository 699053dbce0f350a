from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.core.management import call_command
from django.db.models import F
from django.test import Client

from studyplatform.accounts import sign_in as rules
from studyplatform.accounts.models import AuditEntry, SignInAttempt, Staff
from studyplatform.accounts.throttle import forget_old_attempts
from tests.support.staff import PASSWORD, account, client_of, is_signed_in, sign_in, url, verbs

pytestmark = pytest.mark.django_db


def pass_minutes(minutes):
    SignInAttempt.objects.update(at=F("at") - timedelta(minutes=minutes))


def guess(staff, times, client=None, **request):
    for _ in range(times):
        assert "do not match" in sign_in(client or Client(), staff, "wrong", **request).text


def test_an_account_from_createsuperuser_signs_in_and_out(client, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", PASSWORD)
    call_command("createsuperuser", "--noinput", "--username=first", "--email=", verbosity=0)
    assert sign_in(client, Staff.objects.get()).url == "/staff/"
    assert is_signed_in(client)
    client.post(url("logout"))
    assert not is_signed_in(client)
    assert verbs("staff:first") == ["sign_in", "sign_out"]


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/staff/games/?visibility=public", "/staff/games/?visibility=public"),
        ("https://elsewhere.example/", "/staff/"),
        ("//elsewhere.example/", "/staff/"),
        ("console:games", "/staff/"),
        ("/staff/\nx", "/staff/"),
    ],
)
def test_sign_in_leads_on_only_within_the_site(client, wanted, reached):
    assert sign_in(client, account(), query_params={"next": wanted}).url == reached


def test_every_kind_of_wrong_sign_in_gets_the_same_answer():
    for staff in (account(is_active=False), account(is_staff=False), "my secret password"):
        assert "do not match" in sign_in(Client(), staff).text
    assert "secret" not in str(list(AuditEntry.objects.values()))
    assert "Null characters" in sign_in(Client(), "a\0b").text


@pytest.mark.parametrize("exists", [True, False])
def test_guessing_stops_from_any_address_and_says_for_how_long(exists):
    staff = account() if exists else "nobody"
    for number in range(rules.FAILURES_PER_ACCOUNT):
        guess(staff, 1, REMOTE_ADDR=f"192.0.2.{number}")
    pass_minutes(4)
    refused = sign_in(Client(), staff, REMOTE_ADDR="192.0.2.99")
    assert refused.status_code == 429
    assert "Try again in 11 minutes" in refused.text
    assert 600 < int(refused["Retry-After"]) <= 660
    assert AuditEntry.objects.latest("pk").verb == "throttle_sign_in"
    assert AuditEntry.objects.count() == rules.FAILURES_PER_ACCOUNT + 1

    pass_minutes(11)  # the refused attempt did not prolong it
    assert sign_in(Client(), staff).status_code == (302 if exists else 200)


def test_a_strangers_guesses_do_not_lock_out_a_browser_that_has_signed_in(client):
    staff, colleague = account(), account()
    sign_in(client, staff)
    client.post(url("logout"))
    guess(staff, rules.FAILURES_PER_ACCOUNT)
    guess(colleague, rules.FAILURES_PER_ACCOUNT)
    assert sign_in(Client(), staff).status_code == 429
    assert sign_in(client, colleague).status_code == 429
    assert sign_in(client, staff).status_code == 302

    guess(staff, rules.FAILURES_PER_ACCOUNT, client)
    assert sign_in(client, staff).status_code == 429


def test_a_lab_behind_one_address_is_not_stopped_by_its_typos(monkeypatch):
    monkeypatch.setattr(rules, "FAILURES_PER_ADDRESS", 8)
    for _ in range(6):
        guess(staff := account(), 1)
        for _ in range(2):
            assert sign_in(Client(), staff).status_code == 302


def test_one_address_cannot_try_many_accounts_and_is_not_stored(monkeypatch, settings):
    settings.PROXIES = [ip_network("10.0.0.0/24")]
    monkeypatch.setattr(rules, "FAILURES_PER_ADDRESS", 3)
    staff = account()
    for number in range(3):
        guess(f"name{number}", 1, HTTP_X_FORWARDED_FOR=f"198.51.100.{number}, 2001:db8::{number}")
    for request, status in [
        ({"HTTP_X_FORWARDED_FOR": "2001:db8::ffff"}, 429),
        ({"REMOTE_ADDR": "2001:db8::7", "HTTP_X_FORWARDED_FOR": "192.0.2.1"}, 429),
        ({"REMOTE_ADDR": "10.0.0.2", "HTTP_X_FORWARDED_FOR": "2001:db8::ffff"}, 429),
        ({"REMOTE_ADDR": "10.0.1.2", "HTTP_X_FORWARDED_FOR": "2001:db8::ffff"}, 302),
        ({"HTTP_X_FORWARDED_FOR": "2001:db8:1::1"}, 302),
        ({"HTTP_X_FORWARDED_FOR": "unknown"}, 302),
    ]:
        assert sign_in(Client(), staff, **request).status_code == status
    assert "2001:" not in str([*SignInAttempt.objects.values(), *AuditEntry.objects.values()])

    forget_old_attempts()
    assert SignInAttempt.objects.exists()
    pass_minutes(15)
    forget_old_attempts()
    assert not SignInAttempt.objects.exists()


def test_changing_the_password_needs_the_old_one_and_signs_other_browsers_out():
    staff = account()
    here, elsewhere = client_of(staff), client_of(staff)

    def change(old=PASSWORD, new="quince ladder 9", again=None):
        form = {"password": old, "new_password1": new, "new_password2": again or new}
        return here.post(url("account"), form, follow=True).text

    assert "not your current password" in change(old="wrong")
    assert "too common" in change(new="password123")
    assert "passwords differ" in change(again="another")
    assert is_signed_in(elsewhere)
    assert "Changed their password" in change()
    assert not is_signed_in(elsewhere)
    assert sign_in(Client(), staff, "quince ladder 9").status_code == 302

    for _ in range(rules.FAILURES_PER_ACCOUNT):
        change(old="wrong")
    assert "Too many failed attempts" in change(old="quince ladder 9")
