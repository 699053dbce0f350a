"""Moves models between apps. Their tables stay as they are."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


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
                    name="Inspection",
                    fields=[
                        (
                            "run",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                primary_key=True,
                                related_name="inspection",
                                serialize=False,
                                to="play.run",
                            ),
                        ),
                        ("at", models.DateTimeField(auto_now_add=True)),
                    ],
                    options={
                        "db_table": "analysis_inspection",
                    },
                ),
                migrations.CreateModel(
                    name="SettledReport",
                    fields=[
                        (
                            "report",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                primary_key=True,
                                related_name="settled",
                                serialize=False,
                                to="play.problemreport",
                            ),
                        ),
                        ("at", models.DateTimeField(auto_now_add=True)),
                        (
                            "by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                    ],
                    options={
                        "db_table": "analysis_settledreport",
                    },
                ),
                migrations.CreateModel(
                    name="Flag",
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
                            "kind",
                            models.CharField(
                                choices=[
                                    ("inhuman_timing", "Inhuman timing"),
                                    ("tab_hidden", "Tab hidden"),
                                    ("shared_browser", "Shared browser"),
                                    ("no_attempt", "No real attempt"),
                                    ("near_optimal", "Near-optimal play"),
                                ],
                                max_length=20,
                            ),
                        ),
                        ("reason", models.TextField()),
                        (
                            "figures",
                            models.JSONField(
                                help_text="The measurements that the reason puts in words."
                            ),
                        ),
                        (
                            "has_rule",
                            models.BooleanField(
                                help_text="Whether the run's protocol excludes for this kind."
                            ),
                        ),
                        ("raised_at", models.DateTimeField(auto_now_add=True)),
                        (
                            "status",
                            models.CharField(
                                choices=[
                                    ("waiting", "Waiting"),
                                    ("dismissed", "Dismissed"),
                                    ("upheld", "Upheld"),
                                ],
                                db_index=True,
                                default="waiting",
                                max_length=10,
                            ),
                        ),
                        ("judged_at", models.DateTimeField(null=True)),
                        (
                            "judged_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "run",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="flags",
                                to="play.run",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "analysis_flag",
                        "constraints": [
                            models.UniqueConstraint(fields=("run", "kind"), name="flagged_once"),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("has_rule", False),
                                    models.Q(
                                        ("kind__in", ["no_attempt", "near_optimal"]), _negated=True
                                    ),
                                    _connector="OR",
                                ),
                                name="no_rule_on_performance",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="HandExclusion",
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
                        ("reason", models.TextField()),
                        ("made_at", models.DateTimeField(auto_now_add=True)),
                        ("lifted_at", models.DateTimeField(null=True)),
                        (
                            "lifted_by",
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
                            "participant",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="hand_exclusions",
                                to="studies.participant",
                            ),
                        ),
                        (
                            "run",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="hand_exclusions",
                                to="play.run",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "analysis_handexclusion",
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(
                                    models.Q(("participant__isnull", False), ("run", None)),
                                    models.Q(("participant", None), ("run__isnull", False)),
                                    _connector="OR",
                                ),
                                name="excludes_a_run_or_a_participant",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("reason", ""), _negated=True),
                                name="exclusion_says_why",
                            ),
                            models.UniqueConstraint(
                                condition=models.Q(("lifted_at", None)),
                                fields=("run",),
                                name="run_excluded_once",
                            ),
                            models.UniqueConstraint(
                                condition=models.Q(("lifted_at", None)),
                                fields=("participant",),
                                name="participant_excluded_once",
                            ),
                        ],
                    },
                ),
            ]
        )
    ]
