"""An erasure that commits in the middle of one of the participant's own requests.

TEST_EVERY_QUERY=1 puts it before each of the request's queries in turn, and not only one.
"""

import itertools
import os

import pytest
from django.db import connection
from django.test import Client
from django.urls import reverse

from studyplatform.privacy.erasure import delete_records
from tests.support import factories
from tests.support.lab import Computer, new_room

pytestmark = pytest.mark.services

EVERY_QUERY = bool(os.environ.get("TEST_EVERY_QUERY"))


def online(route, form=None):
    def prepare():
        participant, client = factories.participant(factories.study()), Client()
        client.cookies["study_browser"] = participant.cookie
        if route == "join":
            token = participant.cohort.token
        else:
            token = participant.rights_token if "my_data" in route else participant.token
        return participant, client, reverse(f"portal:{route}", args=[token]), form

    return prepare


def at_a_seat(page, form=None):
    def prepare():
        computer = Computer(new_room(seats=1))
        sitting = computer.sit_down()
        addresses = {
            "seat": computer.path,
            "state": f"{computer.path}{sitting.pk}/state/",
            "hand_over": f"{computer.path}{sitting.pk}/hand-over/",
            "my_data": reverse("portal:my_data", args=[sitting.participant.rights_token]),
        }
        return sitting.participant, computer, addresses[page], form

    return prepare


REQUESTS = {
    "resume": online("resume"),
    "begin": online("ready", {"game": "1"}),
    "leave": online("leave", {}),
    "join": online("join", {}),
    "download": online("my_data_download"),
    "withdraw": online("my_data_withdraw", {}),
    "erase": online("my_data_erase", {"understood": "on"}),
    "seat": at_a_seat("seat"),
    "seat_state": at_a_seat("state"),
    "hand_over": at_a_seat("hand_over", {}),
    "seated_my_data": at_a_seat("my_data"),
}


def status_when_erased_after(queries, prepare):
    """None if the request makes no more than that many, outside its transactions."""
    participant, client, address, form = prepare()
    count, erased = itertools.count(), []

    def erase_in_between(execute, sql, *rest):
        is_between = not (erased or connection.in_atomic_block or sql.startswith("BEGIN"))
        if is_between and next(count) == queries:
            erased.append(True)
            delete_records(participant, actor=None, by="participant")
        return execute(sql, *rest)

    with connection.execute_wrapper(erase_in_between):
        response = client.get(address) if form is None else client.post(address, form)
    return response.status_code if erased else None


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_that_an_erasure_overtakes_does_not_fail(committed, name):
    places = itertools.count(1) if EVERY_QUERY else [1]
    answers = (status_when_erased_after(place, REQUESTS[name]) for place in places)
    statuses = set(itertools.takewhile(bool, answers))
    assert statuses
    assert statuses <= {200, 302, 403, 404}
