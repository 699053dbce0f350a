"""Audits hold the same lease as every long job."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0003_visibility_label")]

    operations = [
        migrations.RemoveField("gameaudit", "starts"),
        migrations.AddField(
            "gameaudit",
            "claim",
            models.CharField(max_length=40, blank=True, help_text="Only its job may write."),
        ),
        migrations.AddField(
            "gameaudit",
            "crashes",
            models.PositiveSmallIntegerField(default=0, help_text="How often its job vanished."),
        ),
    ]
