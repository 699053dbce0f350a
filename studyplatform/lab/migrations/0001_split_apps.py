"""Moves models between apps. Their tables stay as they are."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fieldwork", "0003_pay_apart_from_status"),
        ("studies", "0004_erasure_names_its_record"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Incident",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "seat_number",
                            models.PositiveSmallIntegerField(
                                help_text="None for the whole room.", null=True
                            ),
                        ),
                        ("text", models.TextField()),
                        ("created_at", models.DateTimeField(auto_now_add=True)),
                        (
                            "author",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "participant",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="incidents",
                                to="studies.participant",
                            ),
                        ),
                        (
                            "room",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="incidents",
                                to="studies.cohort",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "fieldwork_incident",
                    },
                ),
                migrations.CreateModel(
                    name="Reservation",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "roster_id",
                            models.CharField(
                                blank=True, help_text="If a proctor entered one.", max_length=254
                            ),
                        ),
                        (
                            "browser_hash",
                            models.CharField(
                                blank=True,
                                db_column="reader",
                                help_text="The hash of the token that Start gave a browser.",
                                max_length=64,
                            ),
                        ),
                        (
                            "started_at",
                            models.DateTimeField(
                                db_column="reading_since",
                                help_text="From Start, or the last pause.",
                                null=True,
                            ),
                        ),
                        ("created_at", models.DateTimeField(auto_now_add=True)),
                        (
                            "seat",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="reservation",
                                to="studies.seat",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "fieldwork_reservation",
                    },
                ),
                migrations.CreateModel(
                    name="RoomPause",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("began_at", models.DateTimeField(auto_now_add=True)),
                        (
                            "room",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="pause",
                                to="studies.cohort",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "fieldwork_roompause",
                    },
                ),
                migrations.CreateModel(
                    name="Sitting",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "move_code",
                            models.CharField(
                                blank=True,
                                help_text="Set until they have arrived from another seat.",
                                max_length=10,
                            ),
                        ),
                        (
                            "paused",
                            models.BooleanField(
                                default=False, help_text="By itself, whatever the room does."
                            ),
                        ),
                        ("began_at", models.DateTimeField(auto_now_add=True)),
                        ("ended_at", models.DateTimeField(null=True)),
                        (
                            "browser",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="sittings",
                                to="studies.browser",
                            ),
                        ),
                        (
                            "participant",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="sittings",
                                to="studies.participant",
                            ),
                        ),
                        (
                            "seat",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="sittings",
                                to="studies.seat",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "fieldwork_sitting",
                        "constraints": [
                            models.UniqueConstraint(
                                condition=models.Q(("ended_at__isnull", True)),
                                fields=("seat",),
                                name="one_person_per_seat",
                            ),
                            models.UniqueConstraint(
                                condition=models.Q(("ended_at__isnull", True)),
                                fields=("participant",),
                                name="one_seat_per_participant",
                            ),
                        ],
                    },
                ),
            ]
        )
    ]
