import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0004_level_estimates"),
    ]

    operations = [
        migrations.CreateModel(
            name="ScaleFit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                    models.DateTimeField(help_text="When its job last reported.", null=True),
                ),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                (
                    "asked_at",
                    models.DateTimeField(
                        help_text="When the runs were last found to have changed."
                    ),
                ),
                (
                    "fitted_for",
                    models.DateTimeField(help_text="The `asked_at` that it answers.", null=True),
                ),
                ("rests_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "document",
                    models.TextField(blank=True, help_text="Its Scale as JSON, if there is one."),
                ),
                ("has_failed", models.BooleanField(default=False)),
                (
                    "table",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="analysis.baselinetable",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("heard_at__isnull", False)),
                        fields=("percent",),
                        name="one_fit_at_once",
                    )
                ],
            },
        ),
    ]
