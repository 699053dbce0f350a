import datetime

import django.db.models.deletion
from django.db import migrations, models

import studyplatform.studies.codes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0001_initial"),
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "token",
                    models.CharField(
                        default=studyplatform.studies.codes.new_token, max_length=40, unique=True
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("study", "Study"),
                            ("practice", "Practice"),
                            ("arcade", "Arcade"),
                            ("preview", "Preview"),
                            ("agent", "Agent"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "policy",
                    models.CharField(
                        blank=True,
                        choices=[
                            (
                                "study",
                                "Resets are level-only, and unavailable actions are refused.",
                            ),
                            (
                                "online",
                                "Unavailable actions count, and a full reset starts a new run.",
                            ),
                            (
                                "competition",
                                "Unavailable actions count, and resets are level-only.",
                            ),
                        ],
                        max_length=20,
                    ),
                ),
                ("simulated", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "position",
                    models.PositiveSmallIntegerField(
                        help_text="Which of the participant's measured games this is, from 1.",
                        null=True,
                    ),
                ),
                ("source_id", models.CharField(blank=True, max_length=200)),
                ("source_file", models.CharField(blank=True, max_length=255)),
                (
                    "earlier_id",
                    models.CharField(
                        blank=True,
                        help_text="Its source id in the dataset that it came from.",
                        max_length=200,
                    ),
                ),
                (
                    "left_out_as",
                    models.CharField(
                        blank=True,
                        help_text="The exclusion that came with it in that dataset.",
                        max_length=40,
                    ),
                ),
                (
                    "release_refused",
                    models.BooleanField(
                        default=False,
                        help_text="That dataset showed that its player had not allowed release.",
                    ),
                ),
                ("game_identifier", models.CharField(max_length=100)),
                ("game_name", models.CharField(max_length=40)),
                ("content_hash", models.CharField(blank=True, max_length=64)),
                ("engine_version", models.CharField(blank=True, max_length=40)),
                ("seed", models.PositiveIntegerField(default=0)),
                (
                    "trials",
                    models.PositiveSmallIntegerField(
                        help_text="Allowed for each test input. Set for a task, and only for one.",
                        null=True,
                    ),
                ),
                (
                    "asks_rule",
                    models.BooleanField(
                        default=False, help_text="Whether they describe a task’s rule."
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("first", "First"),
                            ("repeat", "Repeat"),
                            ("doubtful", "Doubtful"),
                            ("imported", "Imported"),
                        ],
                        max_length=20,
                    ),
                ),
                ("verdict_reasons", models.JSONField()),
                (
                    "blind",
                    models.BooleanField(
                        help_text="False if they knew what is measured.", null=True
                    ),
                ),
                (
                    "played_before",
                    models.BooleanField(help_text="Their answer after the game.", null=True),
                ),
                ("action_cap", models.PositiveIntegerField(null=True)),
                (
                    "level_caps",
                    models.JSONField(
                        help_text="The most actions allowed on each level.", null=True
                    ),
                ),
                (
                    "cut_off_at",
                    models.PositiveIntegerField(help_text="This level’s last action.", null=True),
                ),
                ("time_limit", models.DurationField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                (
                    "soft_limit",
                    models.DurationField(
                        help_text="It invites them to move on, no more.", null=True
                    ),
                ),
                ("soft_deadline", models.DateTimeField(null=True)),
                ("abandon_at", models.DateTimeField(null=True)),
                ("paused_until", models.DateTimeField(null=True)),
                (
                    "held_since",
                    models.DateTimeField(help_text="Set while a proctor has paused it.", null=True),
                ),
                (
                    "connected_at",
                    models.DateTimeField(help_text="When a socket last held it.", null=True),
                ),
                (
                    "hidden_for",
                    models.DurationField(
                        default=datetime.timedelta, help_text="With the tab hidden, in all."
                    ),
                ),
                ("longest_hidden", models.DurationField(default=datetime.timedelta)),
                (
                    "holder",
                    models.CharField(
                        blank=True, help_text="The one tab that may act.", max_length=40
                    ),
                ),
                (
                    "started_at",
                    models.DateTimeField(help_text="When the first frame was stored.", null=True),
                ),
                ("action_count", models.PositiveIntegerField(default=0)),
                ("levels_completed", models.PositiveSmallIntegerField(default=0)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "end_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("won", "Won"),
                            ("gave_up", "Gave up"),
                            ("time_limit", "Time ran out"),
                            ("action_cap", "Reached the action cap"),
                            ("out_of_trials", "Used every trial"),
                            ("cut_off", "Cut off at a multiple of the level’s baseline"),
                            ("restarted", "Restarted the game"),
                            ("card_closed", "Its scorecard was closed"),
                            ("stopped", "Left the study"),
                            ("abandoned", "Abandoned"),
                            ("fault", "Platform fault"),
                            ("imported", "Imported"),
                        ],
                        max_length=20,
                    ),
                ),
                ("fault", models.TextField(blank=True)),
                (
                    "replay",
                    models.CharField(
                        choices=[
                            ("pending", "Not replayed yet"),
                            ("matched", "Matches the log"),
                            ("diverged", "Differs from the log"),
                            ("failed", "Could not be replayed"),
                            ("no_log", "No actions to replay"),
                            ("elsewhere", "Not replayed, as it was played elsewhere"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("replay_note", models.TextField(blank=True)),
                (
                    "revision",
                    models.PositiveIntegerField(
                        default=0, help_text="Rises with each change that could alter a baseline."
                    ),
                ),
                (
                    "browser",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="studies.browser",
                    ),
                ),
                (
                    "consent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.consent",
                    ),
                ),
                (
                    "game_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="catalog.gameversion",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="studies.participant",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="studies.person",
                    ),
                ),
                (
                    "protocol",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.protocol",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RuleDescription",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "moment",
                    models.CharField(
                        choices=[("first", "Before the first feedback"), ("final", "At the end")],
                        max_length=10,
                    ),
                ),
                (
                    "text",
                    models.TextField(
                        blank=True, help_text="Empty if they were asked and gave none."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="descriptions",
                        to="play.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ProblemReport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("level", models.PositiveSmallIntegerField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reports",
                        to="play.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("outage", "The server was down"),
                            ("waiting", "The server was slow to answer"),
                            ("link", "The link to the server was lost"),
                            ("proctor", "A proctor paused the game"),
                        ],
                        max_length=20,
                    ),
                ),
                ("began_at", models.DateTimeField()),
                ("length", models.DurationField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pauses",
                        to="play.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LoggedAction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("action_id", models.PositiveSmallIntegerField()),
                ("data", models.JSONField(null=True)),
                (
                    "level",
                    models.PositiveSmallIntegerField(
                        help_text="The level that the action counts for."
                    ),
                ),
                ("received_at", models.DateTimeField()),
                (
                    "think_ms",
                    models.PositiveIntegerField(
                        help_text="Since the last frame's paint.", null=True
                    ),
                ),
                (
                    "device",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("keyboard", "Keyboard"),
                            ("mouse", "Mouse"),
                            ("touch", "Touch"),
                            ("pen", "Pen"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "patterns",
                    models.BooleanField(
                        default=False, help_text="Whether colour patterns were on."
                    ),
                ),
                (
                    "reasoning",
                    models.TextField(blank=True, help_text="What an agent sent with it, as JSON."),
                ),
                ("state", models.CharField(max_length=20)),
                ("levels_completed", models.PositiveSmallIntegerField()),
                ("available_actions", models.JSONField()),
                (
                    "status",
                    models.JSONField(help_text="Of a task: `engine.contract.Status`.", null=True),
                ),
                ("frame_hash", models.CharField(max_length=16)),
                ("frames", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="actions",
                        to="play.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LevelResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("level", models.PositiveSmallIntegerField()),
                ("actions", models.PositiveIntegerField()),
                ("completed", models.BooleanField()),
                ("resets", models.PositiveIntegerField(null=True)),
                (
                    "seconds",
                    models.FloatField(help_text="Up to its last action, less pauses.", null=True),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="levels",
                        to="play.run",
                    ),
                ),
            ],
            options={
                "ordering": ["level"],
            },
        ),
        migrations.CreateModel(
            name="VerdictEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("first", "First"),
                            ("repeat", "Repeat"),
                            ("doubtful", "Doubtful"),
                            ("imported", "Imported"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reasons", models.JSONField()),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="verdict_history",
                        to="play.run",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="BrowserExposure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("game_name", models.CharField(max_length=40)),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "browser",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exposures",
                        to="studies.browser",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="studies.person",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("browser", "game_name", "person"), name="shown_once_per_person"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("person__isnull", True)),
                        fields=("browser", "game_name"),
                        name="shown_once_anonymously",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Exposure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("game_name", models.CharField(max_length=40)),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exposures",
                        to="studies.person",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("person", "game_name"), name="exposed_once")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", True)),
                fields=["id"],
                name="open_runs",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("replay", "pending")),
                fields=["ended_at"],
                name="runs_to_replay",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("verdict", "first")),
                fields=("person", "game_name"),
                name="one_first_run_per_person_and_game",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("verdict", "first"), _negated=True),
                    ("person__isnull", False),
                    models.Q(("source_id", ""), _negated=True),
                    _connector="OR",
                ),
                name="first_run_has_a_person",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at__isnull", True)),
                fields=("participant",),
                name="one_open_run_per_participant",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("source_id", ""), _negated=True),
                fields=("study", "game_identifier", "source_id"),
                name="imported_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("end_reason", ""), ("ended_at__isnull", True)),
                    models.Q(
                        ("ended_at__isnull", False), models.Q(("end_reason", ""), _negated=True)
                    ),
                    _connector="OR",
                ),
                name="ended_run_says_why",
            ),
        ),
        migrations.AddConstraint(
            model_name="ruledescription",
            constraint=models.UniqueConstraint(fields=("run", "moment"), name="described_once"),
        ),
        migrations.AddConstraint(
            model_name="loggedaction",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="numbered_once"),
        ),
        migrations.AddConstraint(
            model_name="levelresult",
            constraint=models.UniqueConstraint(fields=("run", "level"), name="counted_once"),
        ),
    ]
