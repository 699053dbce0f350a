import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Game",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40, unique=True)),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("public", "Public"),
                            ("study_only", "Study-only"),
                            ("held_out", "Held out"),
                        ],
                        default="study_only",
                        max_length=20,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TaskSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(max_length=60, unique=True)),
                ("added_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="GameVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "identifier",
                    models.CharField(
                        help_text="The official game_id.", max_length=100, unique=True
                    ),
                ),
                ("kind", models.CharField(max_length=20)),
                ("content_hash", models.CharField(max_length=64)),
                ("source", models.TextField()),
                ("class_name", models.CharField(max_length=100)),
                ("fps", models.PositiveSmallIntegerField()),
                ("level_count", models.PositiveSmallIntegerField()),
                ("available_actions", models.JSONField()),
                ("opening_frames", models.BinaryField()),
                ("added_at", models.DateTimeField(auto_now_add=True)),
                ("title", models.CharField(max_length=200)),
                ("tags", models.JSONField(default=list)),
                ("baseline_actions", models.JSONField(null=True)),
                ("solution", models.JSONField(null=True)),
                (
                    "game",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="catalog.game",
                    ),
                ),
            ],
            options={
                "ordering": ["identifier"],
            },
        ),
        migrations.CreateModel(
            name="GameAudit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actions", models.PositiveIntegerField(help_text="For each agent on each level.")),
                ("seed", models.PositiveIntegerField(help_text="For the agents.")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=20,
                    ),
                ),
                ("requested_at", models.DateTimeField(auto_now_add=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "starts",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Only the latest may write."
                    ),
                ),
                (
                    "heard_at",
                    models.DateTimeField(help_text="When its job last reported.", null=True),
                ),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                (
                    "note",
                    models.TextField(blank=True, help_text="What it is doing, or why it failed."),
                ),
                ("results", models.JSONField(null=True)),
                (
                    "boards",
                    models.BinaryField(
                        default=b"", help_text="The first frame of each level reached."
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="audits",
                        to="catalog.gameversion",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("status__in", ["queued", "running"])),
                        fields=("version",),
                        name="one_unfinished_audit_per_version",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("status", "running")),
                        fields=("status",),
                        name="one_running_audit",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="SetTask",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task_id", models.CharField(max_length=100)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="in_sets",
                        to="catalog.gameversion",
                    ),
                ),
                (
                    "task_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="catalog.taskset",
                    ),
                ),
            ],
            options={
                "ordering": ["task_id"],
                "constraints": [
                    models.UniqueConstraint(fields=("task_set", "task_id"), name="in_set_once")
                ],
            },
        ),
    ]
