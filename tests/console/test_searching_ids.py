"""A search that may hold a recruiter's id never puts it into an address."""

import re

import pytest

from studyplatform.console.listing import PAGE_SIZE
from studyplatform.studies.services.invitations import invite_roster
from tests.support import paying, recruiting
from tests.support.staff import url


def roster():
    cohort = recruiting.cohort(kind="invitations")
    invite_roster(cohort, ["wanted1", "other2"], actor=None)
    return url("invitations", cohort.study.slug, cohort.pk), "wanted1", "other2"


def payees():
    study = paying.paying_study()
    return url("payment_people", study.slug), *(paying.finisher(study).pid for _ in range(2))


@pytest.mark.parametrize("listing", [roster, payees])
def test_the_search_is_posted(staff_client, listing):
    address, wanted, other = listing()
    found = staff_client.post(address, {"q": wanted[:-1]}).text
    assert (wanted in found, other in found) == (True, False)
    (form,) = re.findall(r'<form[^>]*role="search".*?</form>', found, re.DOTALL)
    assert 'method="post"' in form
    assert "csrfmiddlewaretoken" in form
    assert not re.search(rf'(href|action)="[^"]*{wanted[:-1]}', found)


def test_its_further_pages_are_posted_too(staff_client):
    cohort = recruiting.cohort(kind="invitations")
    invite_roster(cohort, ["other", *(f"wanted{n}x" for n in range(PAGE_SIZE + 1))], actor=None)
    address = url("invitations", cohort.study.slug, cohort.pk)
    assert 'form="search" name="page" value="2"' in staff_client.post(address, {"q": "want"}).text
    last = staff_client.post(address, {"q": "want", "page": 2}).text
    assert re.findall(r"<td>(wanted\w+|other)</td>", last) == ["wanted0x"]
