"""Moves models between apps. Their tables stay as they are."""

from django.conf import settings
from django.db import migrations

from studyplatform.move_models import MoveModels


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0003_imports_own_what_they_state"),
        ("play", "0001_initial"),
        ("studies", "0004_erasure_names_its_record"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [MoveModels("analysis", ["Upload", "Export"])]
