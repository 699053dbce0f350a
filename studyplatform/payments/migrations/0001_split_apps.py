"""Moves models between apps. Their tables stay as they are."""

from django.conf import settings
from django.db import migrations

from studyplatform.move_models import MoveModels


class Migration(migrations.Migration):
    dependencies = [
        ("fieldwork", "0003_pay_apart_from_status"),
        ("studies", "0004_erasure_names_its_record"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        MoveModels(
            "fieldwork", ["Ledger", "Payee", "PaymentBatch", "FinalEarnings", "Payment", "TopUp"]
        )
    ]
