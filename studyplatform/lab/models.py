"""What goes on in a lab room."""

from django.db import models
from django.db.models import Q

from studyplatform.accounts.models import Staff
from studyplatform.studies.models import Browser, Cohort, Participant, Seat


class Sitting(models.Model):
    """One participant's stay at one seat. A move ends it and begins another."""

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="sittings")
    seat = models.ForeignKey(Seat, models.PROTECT, related_name="sittings")
    browser = models.ForeignKey(Browser, models.SET_NULL, null=True, related_name="sittings")
    move_code = models.CharField(
        max_length=10, blank=True, help_text="Set until they have arrived from another seat."
    )
    paused = models.BooleanField(default=False, help_text="By itself, whatever the room does.")
    began_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "fieldwork_sitting"
        constraints = [
            models.UniqueConstraint(
                fields=["seat"], condition=Q(ended_at__isnull=True), name="one_person_per_seat"
            ),
            models.UniqueConstraint(
                fields=["participant"],
                condition=Q(ended_at__isnull=True),
                name="one_seat_per_participant",
            ),
        ]

    def __str__(self) -> str:
        return f"sitting {self.pk}"


class Reservation(models.Model):
    """Holds a seat for someone who has yet to answer the consent form. It goes as they do.

    It begins when a proctor enters their roster id, or else when they press Start.
    """

    seat = models.OneToOneField(Seat, models.CASCADE, related_name="reservation")
    roster_id = models.CharField(max_length=254, blank=True, help_text="If a proctor entered one.")
    browser_hash = models.CharField(
        max_length=64,
        blank=True,
        db_column="reader",
        help_text="The hash of the token that Start gave a browser.",
    )
    started_at = models.DateTimeField(
        null=True, db_column="reading_since", help_text="From Start, or the last pause."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        db_table = "fieldwork_reservation"

    def __str__(self) -> str:
        return f"reservation {self.pk}"


class RoomPause(models.Model):
    """While this row exists, everyone in the room is paused."""

    room = models.OneToOneField(Cohort, models.CASCADE, related_name="pause")
    began_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        db_table = "fieldwork_roompause"

    def __str__(self) -> str:
        return f"pause of {self.room}"


class Incident(models.Model):
    """A proctor's note. One about the whole room is also copied to each person who was in it."""

    room = models.ForeignKey(Cohort, models.CASCADE, related_name="incidents")
    participant = models.ForeignKey(
        Participant, models.CASCADE, null=True, related_name="incidents"
    )
    seat_number = models.PositiveSmallIntegerField(null=True, help_text="None for the whole room.")
    author = models.ForeignKey(Staff, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        db_table = "fieldwork_incident"

    def __str__(self) -> str:
        return f"incident {self.pk}"
