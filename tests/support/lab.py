"""A lab room, and its computers as Django test clients."""

from django.test import Client
from django.urls import reverse

from studyplatform.lab.models import Sitting
from studyplatform.studies.services import people
from tests.support import factories

AGREE = {"choice": "agree", "consent_version": "1"}


def new_room(*versions, seats=3, cohort=None, **sections):
    settings = {"kind": "lab", "seats": seats} | (cohort or {})
    return factories.specified_study(*versions, cohort=settings, **sections).cohorts.get()


def seat_path(room, number=1):
    return reverse("portal:seat", args=[room.seats.get(number=number).token])


def board_path(room):
    return reverse("console:room", args=[room.study.slug, room.pk])


def sitting_path(sitting):
    return f"{board_path(sitting.seat.room)}sittings/{sitting.pk}/"


def proctor_of(room):
    client = Client()
    client.force_login(factories.member(room.study, "proctor", room))
    return client


class Computer(Client):
    def __init__(self, room, number=1):
        super().__init__()
        self.path = seat_path(room, number)
        self.seat = room.seats.get(number=number)
        self.get(self.path)

    def request(self, **request):
        response = super().request(**request)
        for name, cookie in list(self.cookies.items()):
            if cookie["max-age"] == 0:  # Django's client would go on sending it
                del self.cookies[name]
        return response

    @property
    def token(self):
        return self.cookies["study_browser"].value

    def start(self, roster_id=""):
        return self.post(self.path, {"choice": "start", "roster_id": roster_id}, follow=True)

    def sit_down(self, roster_id=""):
        """The sitting of someone who has consented here, and is ready for their first game."""
        self.start(roster_id)
        self.post(self.path, AGREE)
        sitting = Sitting.objects.get(seat=self.seat, ended_at=None)
        people.confirm_screening(sitting.participant)
        people.confirm_instructions(sitting.participant)
        sitting.participant.refresh_from_db()
        sitting.participant.cookie = self.token
        return sitting

    def arrive(self, code):
        return self.post(self.path, {"choice": "arrive", "code": code}, follow=True)

    def hand_over(self, sitting):
        return self.post(f"{self.path}{sitting.pk}/hand-over/", follow=True)

    def state_of(self, sitting):
        return self.get(f"{self.path}{sitting.pk}/state/").json()
