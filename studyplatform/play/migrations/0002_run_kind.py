from django.apps.registry import Apps
from django.db import migrations, models


def mark_tasks(apps: Apps, _: object) -> None:
    """Until now only a task's run had trials, whether it was played here or imported."""
    apps.get_model("play", "Run").objects.exclude(trials=None).update(kind="task")


class Migration(migrations.Migration):
    dependencies = [("play", "0001_initial")]

    operations = [
        migrations.AddField("run", "kind", models.CharField(default="game", max_length=20)),
        migrations.RunPython(mark_tasks, migrations.RunPython.noop),
    ]
