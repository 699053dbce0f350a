import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models

import studyplatform.studies.codes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("play", "0001_initial"),
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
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
        ),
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
                ("rule", models.CharField(max_length=40)),
                (
                    "finishers",
                    models.JSONField(help_text="Actions by run, for the runs that completed it."),
                ),
                (
                    "non_finishers",
                    models.JSONField(help_text="Actions by run, for the runs that ended on it."),
                ),
                (
                    "seconds",
                    models.JSONField(
                        help_text="The finishers' times, where known, in rising order."
                    ),
                ),
                ("resets", models.JSONField(help_text="Their resets, likewise.")),
                (
                    "fewest_known",
                    models.PositiveIntegerField(help_text="From any run of the study.", null=True),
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
        migrations.CreateModel(
            name="Export",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("requested_at", models.DateTimeField(auto_now_add=True)),
                ("simulated", models.BooleanField()),
                ("public", models.BooleanField()),
                ("include_imported", models.BooleanField()),
                ("rule", models.CharField(max_length=40)),
                ("recordings", models.BooleanField()),
                ("licence", models.CharField(blank=True, max_length=200)),
                ("creator", models.CharField(blank=True, max_length=200)),
                ("url", models.CharField(blank=True, max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("running", "Being built"),
                            ("ready", "Ready"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("deleted", "Deleted"),
                            ("recalled", "Recalled"),
                        ],
                        default="queued",
                        max_length=20,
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
                    "note",
                    models.TextField(
                        blank=True, help_text="What it is doing, or what became of it."
                    ),
                ),
                (
                    "file",
                    models.CharField(
                        blank=True, help_text="Its name in the file storage.", max_length=200
                    ),
                ),
                ("summary", models.CharField(blank=True, max_length=200)),
                ("remarks", models.JSONField(default=list)),
                ("size", models.PositiveBigIntegerField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "requested_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exports",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                    models.JSONField(help_text="The measurements that the reason puts in words."),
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
        ),
        migrations.CreateModel(
            name="HandExclusion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
        ),
        migrations.CreateModel(
            name="ImportedGame",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("game_identifier", models.CharField(max_length=100)),
                ("seed", models.PositiveIntegerField()),
                ("level_count", models.PositiveSmallIntegerField()),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imported_games",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("simulated", models.BooleanField()),
                ("name", models.CharField(max_length=60)),
                ("made_at", models.DateTimeField(auto_now_add=True)),
                ("document", models.TextField(help_text="Its Contents as JSON. They name nobody.")),
                ("checksum", models.CharField(help_text="The document's SHA-256.", max_length=64)),
                ("rule", models.CharField(max_length=40)),
                ("participants", models.PositiveIntegerField()),
                ("has_imported_runs", models.BooleanField(default=False)),
                ("target", models.PositiveIntegerField()),
                ("runs_counted", models.PositiveIntegerField()),
                ("erased_participants", models.PositiveIntegerField(default=0)),
                ("erased_runs", models.PositiveIntegerField(default=0)),
                ("last_erasure_on", models.DateField(null=True)),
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
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="releases",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReleasedRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "exclusion",
                    models.CharField(
                        blank=True, help_text="Empty if it was counted.", max_length=40
                    ),
                ),
                ("faulted", models.BooleanField()),
                (
                    "levels",
                    models.JSONField(
                        help_text="Level, actions, completed, resets and seconds. Empty if no figure used them."
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="analysis.release",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="play.run"
                    ),
                ),
            ],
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
        ),
        migrations.CreateModel(
            name="Upload",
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
                    "slug",
                    models.SlugField(
                        help_text="Of the study, which may not exist yet.", max_length=60
                    ),
                ),
                (
                    "title",
                    models.CharField(blank=True, help_text="For a new study.", max_length=200),
                ),
                ("seed", models.PositiveIntegerField(default=0)),
                ("file_names", models.JSONField()),
                ("made_at", models.DateTimeField(auto_now_add=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("reading", "Being read"),
                            ("previewed", "Waiting for your decision"),
                            ("refused", "Refused"),
                            ("importing", "Being imported"),
                            ("imported", "Imported"),
                            ("undone", "Undone"),
                        ],
                        default="reading",
                        max_length=10,
                    ),
                ),
                (
                    "starts",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Tells one job from the next."
                    ),
                ),
                (
                    "heard_at",
                    models.DateTimeField(help_text="Set while a job is at work on it.", null=True),
                ),
                (
                    "losses",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Jobs that fell silent on it."
                    ),
                ),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("preview", models.JSONField(null=True)),
                ("undone_because", models.TextField(blank=True)),
                (
                    "confirmed_by",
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
                    "runs",
                    models.ManyToManyField(
                        help_text="Those that it added.", related_name="+", to="play.run"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="baselinetable",
            constraint=models.UniqueConstraint(
                fields=("study", "simulated"), name="one_current_table"
            ),
        ),
        migrations.AddConstraint(
            model_name="export",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["queued", "running"])),
                fields=("study",),
                name="one_unfinished_export_per_study",
            ),
        ),
        migrations.AddConstraint(
            model_name="export",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "running")),
                fields=("status",),
                name="one_running_export",
            ),
        ),
        migrations.AddConstraint(
            model_name="flag",
            constraint=models.UniqueConstraint(fields=("run", "kind"), name="flagged_once"),
        ),
        migrations.AddConstraint(
            model_name="flag",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("has_rule", False),
                    models.Q(("kind__in", ["no_attempt", "near_optimal"]), _negated=True),
                    _connector="OR",
                ),
                name="no_rule_on_performance",
            ),
        ),
        migrations.AddConstraint(
            model_name="handexclusion",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("participant__isnull", False), ("run", None)),
                    models.Q(("participant", None), ("run__isnull", False)),
                    _connector="OR",
                ),
                name="excludes_a_run_or_a_participant",
            ),
        ),
        migrations.AddConstraint(
            model_name="handexclusion",
            constraint=models.CheckConstraint(
                condition=models.Q(("reason", ""), _negated=True), name="exclusion_says_why"
            ),
        ),
        migrations.AddConstraint(
            model_name="handexclusion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("lifted_at", None)), fields=("run",), name="run_excluded_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="handexclusion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("lifted_at", None)),
                fields=("participant",),
                name="participant_excluded_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="importedgame",
            constraint=models.UniqueConstraint(
                fields=("study", "game_identifier", "seed"), name="stated_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(
                models.F("study"),
                models.F("simulated"),
                django.db.models.functions.text.Lower("name"),
                name="release_named_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="releasedrun",
            constraint=models.UniqueConstraint(fields=("release", "run"), name="released_once"),
        ),
    ]
