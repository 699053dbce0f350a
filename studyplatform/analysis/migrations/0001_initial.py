import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="BaselineTable",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("simulated", models.BooleanField()),
                ("rule", models.CharField(max_length=40)),
                (
                    "inputs",
                    models.CharField(
                        help_text="Tells whether the runs have changed since.", max_length=100
                    ),
                ),
                (
                    "exclusions",
                    models.JSONField(default=dict, help_text="Why each left-out run was left out."),
                ),
                ("computed_at", models.DateTimeField(auto_now=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="baseline_tables",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Baseline",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("game_identifier", models.CharField(max_length=100)),
                ("seed", models.PositiveIntegerField()),
                ("level", models.PositiveSmallIntegerField()),
                (
                    "actions",
                    models.PositiveIntegerField(
                        help_text="Empty if nobody completed it.", null=True
                    ),
                ),
                (
                    "finishers",
                    models.JSONField(help_text="Actions by run, for the runs that completed it."),
                ),
                (
                    "non_finishers",
                    models.JSONField(help_text="Actions by run, for the runs that ended on it."),
                ),
                (
                    "table",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="baselines",
                        to="analysis.baselinetable",
                    ),
                ),
            ],
            options={
                "ordering": ["game_identifier", "seed", "level"],
            },
        ),
        migrations.AddConstraint(
            model_name="baselinetable",
            constraint=models.UniqueConstraint(
                fields=("study", "simulated"), name="one_current_table"
            ),
        ),
    ]
