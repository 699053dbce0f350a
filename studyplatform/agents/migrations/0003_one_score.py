from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def forget_results(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """They left out games with no baseline. The job that scores closed cards makes them again."""
    for model in ("SetResult", "CardResult"):
        apps.get_model("agents", model).objects.using(schema_editor.connection.alias).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0002_aborted_cards"),
    ]

    operations = [
        migrations.RunPython(forget_results, migrations.RunPython.noop),
        migrations.AddField(
            model_name="cardresult",
            name="unscored_games",
            field=models.JSONField(default=list, help_text="The ids of those that count as 0."),
        ),
        migrations.AddField(
            model_name="gameset",
            name="peoples_scores",
            field=models.JSONField(default=dict, help_text="By rule, or null if there is none."),
        ),
        migrations.AddField(
            model_name="gameset",
            name="unscored_games",
            field=models.JSONField(default=list, help_text="The ids of those with no baseline."),
        ),
        migrations.AddField(
            model_name="setresult",
            name="card_games",
            field=models.PositiveIntegerField(default=0, help_text="How many the score is over."),
        ),
        migrations.AddField(
            model_name="setresult",
            name="first_run_mean",
            field=models.FloatField(help_text="None if no game has baselines.", null=True),
        ),
        migrations.AlterField(
            model_name="cardresult",
            name="score",
            field=models.FloatField(
                default=0, help_text="The whole card's, as the toolkit gives it."
            ),
        ),
        migrations.AlterField(
            model_name="setresult",
            name="score",
            field=models.FloatField(
                default=0, help_text="The whole card's, as the toolkit gives it."
            ),
        ),
    ]
