"""Moves models between apps. Their tables stay as they are."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0004_split_apps"),
        ("datasets", "0001_split_apps"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="importedtaskset",
                    name="upload",
                    field=models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="task_sets",
                        to="datasets.upload",
                    ),
                ),
                migrations.AlterField(
                    model_name="importedgame",
                    name="upload",
                    field=models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stated_games",
                        to="datasets.upload",
                    ),
                ),
                migrations.RemoveField(
                    model_name="export",
                    name="requested_by",
                ),
                migrations.RemoveField(
                    model_name="export",
                    name="study",
                ),
                migrations.RemoveField(
                    model_name="flag",
                    name="judged_by",
                ),
                migrations.RemoveField(
                    model_name="flag",
                    name="run",
                ),
                migrations.RemoveField(
                    model_name="handexclusion",
                    name="lifted_by",
                ),
                migrations.RemoveField(
                    model_name="handexclusion",
                    name="made_by",
                ),
                migrations.RemoveField(
                    model_name="handexclusion",
                    name="participant",
                ),
                migrations.RemoveField(
                    model_name="handexclusion",
                    name="run",
                ),
                migrations.DeleteModel(
                    name="Inspection",
                ),
                migrations.DeleteModel(
                    name="SettledReport",
                ),
                migrations.DeleteModel(
                    name="Upload",
                ),
                migrations.DeleteModel(
                    name="Export",
                ),
                migrations.DeleteModel(
                    name="Flag",
                ),
                migrations.DeleteModel(
                    name="HandExclusion",
                ),
            ]
        )
    ]
