from django.apps.registry import Apps
from django.db import migrations, models


def mark_outdated(apps: Apps, schema_editor: object) -> None:
    """The sweep, or a table's first reader, then has it stored again with its estimates."""
    apps.get_model("analysis", "BaselineTable").objects.update(inputs="outdated")


class Migration(migrations.Migration):
    dependencies = [("analysis", "0003_imports_own_what_they_state")]

    operations = [
        migrations.RemoveField(model_name="baseline", name="rule"),
        migrations.AddField(
            model_name="baseline",
            name="estimates",
            field=models.JSONField(default=dict, help_text="By rule, each with its interval."),
        ),
        migrations.RunPython(mark_outdated, migrations.RunPython.noop),
    ]
