from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def forget_results(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """They have no population score. The job that scores closed cards makes them again."""
    for model in ("SetResult", "CardResult"):
        apps.get_model("agents", model).objects.using(schema_editor.connection.alias).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0005_drop_unfit_baselines"),
    ]

    operations = [
        migrations.RunPython(forget_results, migrations.RunPython.noop),
        migrations.RemoveField(
            model_name="gameset",
            name="thin_levels",
        ),
        migrations.RemoveField(
            model_name="setresult",
            name="high",
        ),
        migrations.RemoveField(
            model_name="setresult",
            name="low",
        ),
        migrations.AddField(
            model_name="cardresult",
            name="population_high",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="cardresult",
            name="population_low",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="cardresult",
            name="population_score",
            field=models.FloatField(help_text="The whole card's.", null=True),
        ),
        migrations.AddField(
            model_name="gameset",
            name="unestimated_games",
            field=models.JSONField(default=list, help_text="Those with no population score."),
        ),
        migrations.AddField(
            model_name="gameset",
            name="why_no_population",
            field=models.CharField(blank=True, default="", max_length=200),
        ),
        migrations.AddField(
            model_name="setresult",
            name="first_run_draws",
            field=models.BinaryField(default=b"", help_text="To pair it with other cards."),
        ),
        migrations.AddField(
            model_name="setresult",
            name="first_run_high",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="setresult",
            name="first_run_low",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="setresult",
            name="first_run_population",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="setresult",
            name="population_high",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="setresult",
            name="population_low",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="setresult",
            name="population_score",
            field=models.FloatField(help_text="The whole card's.", null=True),
        ),
    ]
