from django.apps.registry import Apps
from django.db import migrations, models


def outdate_tables(apps: Apps, schema_editor: object) -> None:
    """The job worker computes them again. Until then, installed games keep their solve rates."""
    versions = apps.get_model("catalog", "GameVersion").objects
    installed = versions.filter(identifier=models.OuterRef("game_identifier"))
    level_count = models.Subquery(installed.values("level_count"))
    apps.get_model("analysis", "Baseline").objects.update(level_count=level_count)
    apps.get_model("analysis", "BaselineTable").objects.update(inputs="outdated")


class Migration(migrations.Migration):
    dependencies = [("analysis", "0001_initial"), ("catalog", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="baseline",
            name="cut_short",
            field=models.JSONField(
                default=list, help_text="The finishers whose runs a platform fault ended later."
            ),
        ),
        migrations.AddField(
            model_name="baseline",
            name="level_count",
            field=models.PositiveSmallIntegerField(help_text="The game's, if known.", null=True),
        ),
        migrations.RunPython(outdate_tables, migrations.RunPython.noop),
    ]
