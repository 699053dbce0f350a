from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import requests
from django.db.models import F

from studyplatform.accounts.models import StaffLink
from studyplatform.agents.models import ApiKey
from studyplatform.server import repeated_forms
from studyplatform.server.models import SentForm
from tests.support import factories
from tests.support.staff import client_of, link_in, url
from tests.support.traces import tables_holding

FORM = {"csrfmiddlewaretoken": "one page", "invitee": "Sam", "access": "designer"}


def age(by):
    SentForm.objects.update(at=F("at") - by)


def test_a_reload_shows_the_same_link_and_a_new_page_makes_another(staff_client):
    link = link_in(staff_client.post(url("staff"), FORM))
    assert link_in(staff_client.post(url("staff"), FORM)) == link
    assert StaffLink.objects.count() == 1
    assert not tables_holding(link.split("/")[-2], link.split("/")[-2].encode().hex())
    assert link_in(staff_client.post(url("staff"), FORM | {"csrfmiddlewaretoken": "next"})) != link


def test_a_script_that_sends_the_cookies_own_token_means_each_form(staff_client):
    staff_client.cookies["csrftoken"] = secret = "a" * 32
    for _ in range(2):
        staff_client.post(url("staff"), FORM | {"csrfmiddlewaretoken": secret})
    assert StaffLink.objects.count() == 2


def test_days_later_the_answer_is_gone_but_nothing_is_done_again(staff_client):
    staff_client.post(url("staff"), FORM)
    age(timedelta(days=29))
    repeated_forms.forget_old_forms()
    assert SentForm.objects.get().answer == ""
    again = staff_client.post(url("staff"), FORM, headers={"Referer": "https://elsewhere.test/"})
    assert again.status_code == 409
    assert f'href="{url("staff")}">Continue' in again.text
    assert StaffLink.objects.count() == 1
    age(timedelta(days=2))
    repeated_forms.forget_old_forms()
    assert not SentForm.objects.exists()


def test_the_next_person_at_the_computer_does_not_get_the_answer(staff_client):
    link = link_in(staff_client.post(url("staff"), FORM))
    staff_client.post(url("logout"))
    again = staff_client.post(url("staff"), FORM)
    assert again.status_code == 409
    assert link not in again.text


def test_a_form_that_changed_nothing_leaves_no_record(staff_client):
    assert "required" in staff_client.post(url("staff"), FORM | {"invitee": ""}).text
    assert staff_client.post("/nowhere/", FORM).status_code == 404
    assert not SentForm.objects.exists()


def test_a_form_whose_server_died_can_be_sent_again(staff_client):
    staff_client.post(url("staff"), FORM)
    StaffLink.objects.all().delete()
    SentForm.objects.update(answer=None)
    age(repeated_forms.PRESUMED_LOST_AFTER)
    assert link_in(staff_client.post(url("staff"), FORM))


def test_six_at_once_make_one_key_and_all_show_it(server):
    cookies = {"sessionid": client_of(factories.staff()).session.session_key, "csrftoken": "a" * 32}
    form = {"csrfmiddlewaretoken": "a" * 64, "name": factories.unique("key"), "rate": 600}

    def send(_):
        return requests.post(server.url + url("keys"), form, cookies=cookies, timeout=60).text

    with ThreadPoolExecutor(6) as pool:
        (page,) = set(pool.map(send, range(6)))
    assert ApiKey.objects.get(name=form["name"]).hint in page


@pytest.mark.browser
def test_an_impatient_erasure_still_shows_its_last_page(server, new_page):
    run = factories.played(factories.study(), [1])
    page = new_page()
    page.goto(f"{server.url}/my-data/{run.participant.rights_token}/erase/")
    page.check("[name=understood]")
    # The first click's answer is lost, as it is when the second click interrupts it.
    page.evaluate("fetch('', {method: 'POST', body: new FormData(document.forms[0])})")
    page.dblclick("text=Erase my data")
    page.wait_for_selector("text=Your data is erased")
    page.reload()
    assert page.inner_text("h1") == "Your data is erased"
