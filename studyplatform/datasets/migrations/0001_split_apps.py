"""Moves models between apps. Their tables stay as they are."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import studyplatform.studies.codes


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0003_imports_own_what_they_state"),
        ("play", "0001_initial"),
        ("studies", "0004_erasure_names_its_record"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Upload",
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
                            "token",
                            models.CharField(
                                default=studyplatform.studies.codes.new_token,
                                max_length=40,
                                unique=True,
                            ),
                        ),
                        (
                            "slug",
                            models.SlugField(
                                help_text="Of the study, which may not exist yet.", max_length=60
                            ),
                        ),
                        (
                            "title",
                            models.CharField(
                                blank=True, help_text="For a new study.", max_length=200
                            ),
                        ),
                        ("seed", models.PositiveIntegerField(default=0)),
                        (
                            "games",
                            models.JSONField(
                                default=list, help_text="The versions that bare names stand for."
                            ),
                        ),
                        ("file_names", models.JSONField()),
                        ("made_at", models.DateTimeField(auto_now_add=True)),
                        (
                            "status",
                            models.CharField(
                                choices=[
                                    ("reading", "Being read"),
                                    ("previewed", "Waiting for your decision"),
                                    ("refused", "Refused"),
                                    ("importing", "Being imported"),
                                    ("imported", "Imported"),
                                    ("undone", "Undone"),
                                ],
                                default="reading",
                                max_length=10,
                            ),
                        ),
                        (
                            "starts",
                            models.PositiveSmallIntegerField(
                                default=0, help_text="Tells one job from the next."
                            ),
                        ),
                        (
                            "heard_at",
                            models.DateTimeField(
                                help_text="Set while a job is at work on it.", null=True
                            ),
                        ),
                        (
                            "losses",
                            models.PositiveSmallIntegerField(
                                default=0, help_text="Jobs that fell silent on it."
                            ),
                        ),
                        ("percent", models.PositiveSmallIntegerField(default=0)),
                        ("preview", models.JSONField(null=True)),
                        ("undone_because", models.TextField(blank=True)),
                        (
                            "confirmed_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "made_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "runs",
                            models.ManyToManyField(
                                help_text="Those that it added.", related_name="+", to="play.run"
                            ),
                        ),
                        (
                            "study",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="uploads",
                                to="studies.study",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "analysis_upload",
                    },
                ),
                migrations.CreateModel(
                    name="Export",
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
                        ("requested_at", models.DateTimeField(auto_now_add=True)),
                        ("simulated", models.BooleanField()),
                        ("public", models.BooleanField()),
                        ("include_imported", models.BooleanField()),
                        ("rule", models.CharField(max_length=40)),
                        ("recordings", models.BooleanField()),
                        ("licence", models.CharField(blank=True, max_length=200)),
                        ("creator", models.CharField(blank=True, max_length=200)),
                        ("url", models.CharField(blank=True, max_length=200)),
                        (
                            "status",
                            models.CharField(
                                choices=[
                                    ("queued", "Waiting"),
                                    ("running", "Being built"),
                                    ("ready", "Ready"),
                                    ("failed", "Failed"),
                                    ("cancelled", "Cancelled"),
                                    ("deleted", "Deleted"),
                                    ("recalled", "Recalled"),
                                ],
                                default="queued",
                                max_length=20,
                            ),
                        ),
                        (
                            "claim",
                            models.CharField(
                                blank=True, help_text="Only its job may write.", max_length=40
                            ),
                        ),
                        (
                            "crashes",
                            models.PositiveSmallIntegerField(
                                default=0, help_text="How often its job vanished."
                            ),
                        ),
                        (
                            "heard_at",
                            models.DateTimeField(
                                help_text="When its job last reported.", null=True
                            ),
                        ),
                        ("percent", models.PositiveSmallIntegerField(default=0)),
                        (
                            "note",
                            models.TextField(
                                blank=True, help_text="What it is doing, or what became of it."
                            ),
                        ),
                        (
                            "file",
                            models.CharField(
                                blank=True,
                                help_text="Its name in the file storage.",
                                max_length=200,
                            ),
                        ),
                        ("summary", models.CharField(blank=True, max_length=200)),
                        ("remarks", models.JSONField(default=list)),
                        ("size", models.PositiveBigIntegerField(null=True)),
                        ("expires_at", models.DateTimeField(null=True)),
                        (
                            "requested_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "study",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="exports",
                                to="studies.study",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "analysis_export",
                        "constraints": [
                            models.UniqueConstraint(
                                condition=models.Q(("status__in", ["queued", "running"])),
                                fields=("study",),
                                name="one_unfinished_export_per_study",
                            ),
                            models.UniqueConstraint(
                                condition=models.Q(("status", "running")),
                                fields=("status",),
                                name="one_running_export",
                            ),
                        ],
                    },
                ),
            ]
        )
    ]
