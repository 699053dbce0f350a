"""Moves models between apps. Their tables stay as they are."""

from django.conf import settings
from django.db import migrations, models

from studyplatform.move_models import MoveModels


class Migration(migrations.Migration):
    dependencies = [
        ("fieldwork", "0003_pay_apart_from_status"),
        ("studies", "0004_erasure_names_its_record"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        MoveModels("fieldwork", ["Incident", "Reservation", "RoomPause", "Sitting"]),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("reservation", "reader", "browser_hash"),
                migrations.RenameField("reservation", "reading_since", "started_at"),
                migrations.AlterField(
                    "reservation",
                    "browser_hash",
                    models.CharField(
                        blank=True,
                        db_column="reader",
                        help_text="The hash of the token that Start gave a browser.",
                        max_length=64,
                    ),
                ),
                migrations.AlterField(
                    "reservation",
                    "started_at",
                    models.DateTimeField(
                        db_column="reading_since",
                        help_text="From Start, or the last pause.",
                        null=True,
                    ),
                ),
            ]
        ),
    ]
