"""Uploads hold the same lease as every long job."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0001_split_apps")]

    operations = [
        migrations.RemoveField("upload", "starts"),
        migrations.RenameField("upload", "losses", "crashes"),
        migrations.AddField(
            "upload",
            "claim",
            models.CharField(max_length=40, blank=True, help_text="Only its job may write."),
        ),
        migrations.AlterField(
            "upload",
            "crashes",
            models.PositiveSmallIntegerField(default=0, help_text="How often its job vanished."),
        ),
        migrations.AlterField(
            "upload",
            "heard_at",
            models.DateTimeField(null=True, help_text="When its job last reported."),
        ),
    ]
