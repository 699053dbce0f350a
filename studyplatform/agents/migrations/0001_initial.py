import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import studyplatform.agents.models.cards


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("analysis", "0001_initial"),
        ("catalog", "0001_initial"),
        ("play", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Scorecard",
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
                        default=studyplatform.agents.models.cards.new_guid,
                        help_text="card_id",
                        max_length=36,
                        unique=True,
                    ),
                ),
                ("competition", models.BooleanField(default=False)),
                ("opened_at", models.DateTimeField(auto_now_add=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "closing",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("asked", "Its agent closed it"),
                            ("idle", "It was left idle"),
                            ("revoked", "Its key was revoked"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "published",
                    models.BooleanField(default=False, help_text="Staff have let anyone see it."),
                ),
                (
                    "release_name",
                    models.CharField(
                        blank=True,
                        help_text="Empty for the games’ own baseline_actions.",
                        max_length=200,
                    ),
                ),
                ("action_cap", models.PositiveIntegerField(help_text="For each run.")),
                (
                    "cut_off",
                    models.FloatField(
                        help_text="As a multiple of each level’s baseline.", null=True
                    ),
                ),
                ("source_url", models.TextField(blank=True)),
                ("tags", models.JSONField(default=list)),
                ("labels", models.JSONField(default=dict)),
                ("opaque", models.TextField(blank=True, help_text="As JSON.")),
                (
                    "usage",
                    models.JSONField(
                        help_text="Tokens in all, if given as it was closed.", null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                ("secret_hash", models.CharField(max_length=64, unique=True)),
                (
                    "hint",
                    models.CharField(
                        help_text="The secret’s start, to tell keys apart.", max_length=12
                    ),
                ),
                ("anonymous", models.BooleanField(default=False)),
                ("made_at", models.DateTimeField(auto_now_add=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "cut_off",
                    models.FloatField(
                        help_text="As a multiple of each level’s baseline.", null=True
                    ),
                ),
                (
                    "rate",
                    models.PositiveIntegerField(default=600, help_text="A minute; 0 for no limit."),
                ),
                ("minute_began_at", models.DateTimeField(null=True)),
                ("minute_used", models.PositiveIntegerField(default=0)),
                (
                    "grants",
                    models.ManyToManyField(
                        help_text="Held-out games it may play.", related_name="+", to="catalog.game"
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
                    "release",
                    models.ForeignKey(
                        help_text="Its cards’ default.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="analysis.release",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CardResult",
            fields=[
                ("score", models.FloatField(help_text="None if no game has baselines.", null=True)),
                ("games_completed", models.PositiveIntegerField()),
                ("levels_completed", models.PositiveIntegerField()),
                ("actions", models.PositiveBigIntegerField()),
                (
                    "cost_tokens",
                    models.FloatField(help_text="None if no usage was reported.", null=True),
                ),
                (
                    "card",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="result",
                        serialize=False,
                        to="agents.scorecard",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="scorecard",
            name="key",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="cards",
                to="agents.apikey",
            ),
        ),
        migrations.AddField(
            model_name="scorecard",
            name="release",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="cards",
                to="analysis.release",
            ),
        ),
        migrations.CreateModel(
            name="CardGame",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seed", models.PositiveIntegerField(default=0)),
                (
                    "baselines",
                    models.JSONField(help_text="One for every level, or none at all.", null=True),
                ),
                (
                    "listed",
                    models.BooleanField(
                        help_text="The one version of its game that a competition counts."
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.gameversion",
                    ),
                ),
                (
                    "card",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="games",
                        to="agents.scorecard",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CardRun",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="on_card",
                        serialize=False,
                        to="play.run",
                    ),
                ),
                ("guid", models.CharField(db_index=True, max_length=36)),
                (
                    "game",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="agents.cardgame",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GameSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64, unique=True)),
                (
                    "visibility",
                    models.CharField(
                        choices=[
                            ("public", "Public"),
                            ("study_only", "Study-only"),
                            ("held_out", "Held out"),
                        ],
                        max_length=20,
                    ),
                ),
                ("release_name", models.CharField(blank=True, max_length=200)),
                ("game_count", models.PositiveIntegerField()),
                (
                    "scored_games",
                    models.PositiveIntegerField(help_text="Those that have baselines."),
                ),
                ("level_count", models.PositiveIntegerField()),
                (
                    "thin_levels",
                    models.PositiveIntegerField(
                        help_text="Those with too few finishers to resample."
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="analysis.release",
                    ),
                ),
                ("versions", models.ManyToManyField(related_name="+", to="catalog.gameversion")),
            ],
        ),
        migrations.CreateModel(
            name="OfferedRelease",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("offered_at", models.DateTimeField(auto_now_add=True)),
                (
                    "release",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="offer",
                        to="analysis.release",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SetResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("score", models.FloatField(help_text="None if no game has baselines.", null=True)),
                ("games_completed", models.PositiveIntegerField()),
                ("levels_completed", models.PositiveIntegerField()),
                ("actions", models.PositiveBigIntegerField()),
                (
                    "cost_tokens",
                    models.FloatField(help_text="None if no usage was reported.", null=True),
                ),
                ("rule", models.CharField(max_length=20)),
                ("games_played", models.PositiveIntegerField()),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                ("efficiency", models.FloatField(null=True)),
                (
                    "cost_is_wider",
                    models.BooleanField(help_text="It also covers other runs on the card."),
                ),
                ("earlier_runs", models.PositiveIntegerField()),
                ("downloads", models.PositiveIntegerField()),
                (
                    "card",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="set_results",
                        to="agents.scorecard",
                    ),
                ),
                (
                    "game_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="agents.gameset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SourceDownload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "game",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.game",
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="downloads",
                        to="agents.apikey",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="scorecard",
            index=models.Index(
                condition=models.Q(("closed_at", None)), fields=["key"], name="open_cards"
            ),
        ),
        migrations.AddConstraint(
            model_name="scorecard",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("closed_at__isnull", True), ("closing", "")),
                    models.Q(
                        ("closed_at__isnull", False), models.Q(("closing", ""), _negated=True)
                    ),
                    _connector="OR",
                ),
                name="closed_card_says_why",
            ),
        ),
        migrations.AddConstraint(
            model_name="cardgame",
            constraint=models.UniqueConstraint(fields=("card", "version"), name="pinned_once"),
        ),
        migrations.AddIndex(
            model_name="setresult",
            index=models.Index(fields=["game_set", "rule"], name="results_of_a_set"),
        ),
        migrations.AddConstraint(
            model_name="setresult",
            constraint=models.UniqueConstraint(
                fields=("card", "game_set", "rule"), name="scored_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="sourcedownload",
            constraint=models.UniqueConstraint(fields=("key", "game"), name="downloaded_once"),
        ),
    ]
