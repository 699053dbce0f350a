import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import studyplatform.studies.codes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("catalog", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Browser",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_hash", models.CharField(max_length=64, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="Cohort",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("open", "Open link"),
                            ("invitations", "Single-use invitations"),
                            ("prolific", "Prolific"),
                            ("sona", "SONA"),
                            ("recruiter", "Another recruiter"),
                            ("lab", "Lab room"),
                        ],
                        default="open",
                        max_length=20,
                    ),
                ),
                (
                    "token",
                    models.CharField(
                        default=studyplatform.studies.codes.new_token, max_length=40, unique=True
                    ),
                ),
                ("quota", models.PositiveIntegerField(blank=True, null=True)),
                ("opens_at", models.DateTimeField(blank=True, null=True)),
                ("closes_at", models.DateTimeField(blank=True, null=True)),
                (
                    "idle_minutes",
                    models.PositiveIntegerField(help_text="Until an abandoned seat comes back."),
                ),
                (
                    "id_parameter",
                    models.CharField(
                        blank=True,
                        help_text="The link's parameter that holds a recruiter's id.",
                        max_length=40,
                    ),
                ),
                (
                    "id_namespace",
                    models.CharField(
                        blank=True,
                        help_text="Within one namespace, the same id is the same person in every study.",
                        max_length=100,
                    ),
                ),
                ("exits", models.JSONField(blank=True, default=dict)),
                ("simulated", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("arrived", models.PositiveIntegerField(default=0)),
                ("declined", models.PositiveIntegerField(default=0)),
                ("turned_away", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="ConsentVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveSmallIntegerField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="IdentityKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "basis",
                    models.CharField(
                        choices=[
                            ("recruiter_id", "Recruiter Id"),
                            ("sign_up", "Sign Up"),
                            ("roster_id", "Roster Id"),
                            ("invitation", "Invitation"),
                            ("browser", "Browser"),
                        ],
                        max_length=20,
                    ),
                ),
                ("key_hash", models.CharField(max_length=64, unique=True)),
            ],
            options={
                "verbose_name_plural": "people",
            },
        ),
        migrations.CreateModel(
            name="Participant",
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
                    "rights_token",
                    models.CharField(
                        default=studyplatform.studies.codes.new_token,
                        help_text="For download and erasure.",
                        max_length=40,
                        unique=True,
                    ),
                ),
                (
                    "pseudonym",
                    models.CharField(
                        default=studyplatform.studies.codes.new_pseudonym,
                        max_length=20,
                        unique=True,
                    ),
                ),
                ("simulated", models.BooleanField(default=False)),
                (
                    "blind",
                    models.BooleanField(
                        help_text="False if they had seen a debrief or the arcade."
                    ),
                ),
                ("joined_at", models.DateTimeField(auto_now_add=True)),
                (
                    "last_seen_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="On a page, not in a game."
                    ),
                ),
                (
                    "screened_at",
                    models.DateTimeField(help_text="Device and eligibility passed.", null=True),
                ),
                (
                    "instructed_at",
                    models.DateTimeField(help_text="Any comprehension check passed.", null=True),
                ),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("completed", "Completed"),
                            ("stopped", "Left early"),
                            ("screened_out", "Not eligible"),
                            ("incompatible_device", "Unsuitable device"),
                            ("failed_check", "Failed the comprehension check"),
                            ("no_consent", "Declined an amendment"),
                            ("timed_out", "Timed out"),
                            ("withdrawn", "Withdrew"),
                            ("removed", "Ended by staff"),
                        ],
                        max_length=20,
                    ),
                ),
                ("completion_code", models.CharField(blank=True, max_length=40)),
                (
                    "allows_release",
                    models.BooleanField(help_text="Asked after the debrief.", null=True),
                ),
                (
                    "browsers",
                    models.ManyToManyField(related_name="participants", to="studies.browser"),
                ),
                (
                    "cohort",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participants",
                        to="studies.cohort",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participants",
                        to="studies.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Identifier",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(db_index=True, max_length=254)),
                (
                    "participant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identifier",
                        to="studies.participant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Protocol",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveSmallIntegerField()),
                (
                    "document",
                    models.JSONField(help_text="Its ProtocolSpec, with every default filled in."),
                ),
                ("task_count", models.PositiveIntegerField(default=0, help_text="In its pool.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "consent_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.consentversion",
                    ),
                ),
                (
                    "practice_game",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.gameversion",
                    ),
                ),
                (
                    "tutorial",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.gameversion",
                    ),
                ),
            ],
            options={
                "get_latest_by": "version",
            },
        ),
        migrations.AddField(
            model_name="participant",
            name="protocol",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="studies.protocol"
            ),
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(max_length=60, unique=True)),
                (
                    "title",
                    models.CharField(
                        help_text="For staff. Participants never see it.", max_length=200
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("closed", "Closed"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                (
                    "draft",
                    models.JSONField(blank=True, help_text="The protocol being edited.", null=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "preview_of",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="previews",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
            },
        ),
        migrations.AddField(
            model_name="protocol",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="protocols",
                to="studies.study",
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="participants",
                to="studies.study",
            ),
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("admin", "Admin"),
                            ("researcher", "Researcher"),
                            ("proctor", "Proctor"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "rooms",
                    models.ManyToManyField(
                        blank=True, related_name="proctors", to="studies.cohort"
                    ),
                ),
                (
                    "staff",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="erasures",
                        to="studies.person",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="erasures",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="consentversion",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="consent_versions",
                to="studies.study",
            ),
        ),
        migrations.AddField(
            model_name="cohort",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="cohorts",
                to="studies.study",
            ),
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(max_length=128)),
                (
                    "status",
                    models.CharField(blank=True, help_text="As last reconciled.", max_length=30),
                ),
                (
                    "seconds_taken",
                    models.PositiveIntegerField(help_text="As last reconciled.", null=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "identifier",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="studies.identifier",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TeamInvitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("admin", "Admin"),
                            ("researcher", "Researcher"),
                            ("proctor", "Proctor"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "link",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="team_invitation",
                        to="accounts.stafflink",
                    ),
                ),
                (
                    "rooms",
                    models.ManyToManyField(blank=True, related_name="+", to="studies.cohort"),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="team_invitations",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "token",
                    models.CharField(
                        default=studyplatform.studies.codes.new_token, max_length=40, unique=True
                    ),
                ),
                ("from_roster", models.BooleanField(default=False)),
                (
                    "external_id",
                    models.CharField(blank=True, help_text="Until it is purged.", max_length=254),
                ),
                (
                    "key_hash",
                    models.CharField(
                        db_index=True, help_text="Of the person invited.", max_length=64
                    ),
                ),
                ("used_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "cohort",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="studies.cohort",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("cohort", "number"), name="invitations_are_numbered"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("revoked_at__isnull", True)),
                        fields=("cohort", "key_hash"),
                        name="invited_once",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Consent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("given_at", models.DateTimeField(auto_now_add=True)),
                (
                    "ended_at",
                    models.DateTimeField(help_text="From then on no action is stored.", null=True),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.consentversion",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="consents",
                        to="studies.participant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("ended_at__isnull", True)),
                        fields=("participant",),
                        name="one_consent_in_force",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("eligibility", "Eligibility"),
                            ("comprehension", "Comprehension"),
                            ("before", "Before"),
                            ("after_game", "After Game"),
                            ("end", "End"),
                        ],
                        max_length=20,
                    ),
                ),
                ("key", models.CharField(max_length=40)),
                (
                    "turn",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="The game's position, or the try at the comprehension check.",
                    ),
                ),
                (
                    "value",
                    models.JSONField(
                        help_text="Empty if an optional question was skipped.", null=True
                    ),
                ),
                ("answered_at", models.DateTimeField(auto_now_add=True)),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="studies.participant",
                    ),
                ),
                (
                    "protocol",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.protocol",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("participant", "stage", "key", "turn"), name="answered_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ProtocolGame",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seed", models.PositiveIntegerField(default=0)),
                (
                    "task_id",
                    models.CharField(
                        blank=True, help_text="In its set; empty for a game.", max_length=100
                    ),
                ),
                (
                    "game_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.gameversion",
                    ),
                ),
                (
                    "protocol",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="pool",
                        to="studies.protocol",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("protocol", "game_version"), name="in_pool_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "token",
                    models.CharField(
                        default=studyplatform.studies.codes.new_token, max_length=40, unique=True
                    ),
                ),
                (
                    "room",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="studies.cohort",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [
                    models.UniqueConstraint(fields=("room", "number"), name="one_per_number")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="protocol",
            constraint=models.UniqueConstraint(
                fields=("study", "version"), name="one_protocol_per_version"
            ),
        ),
        migrations.AddIndex(
            model_name="participant",
            index=models.Index(fields=["cohort", "outcome"], name="seats_taken"),
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.UniqueConstraint(
                fields=("study", "person"), name="one_participant_per_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("study", "staff"), name="one_role_each"),
        ),
        migrations.AddConstraint(
            model_name="erasure",
            constraint=models.UniqueConstraint(fields=("study", "person"), name="erased_once"),
        ),
        migrations.AddConstraint(
            model_name="consentversion",
            constraint=models.UniqueConstraint(
                fields=("study", "version"), name="one_text_per_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="cohort",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="named_once"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                fields=("identifier", "external_id"), name="submitted_once"
            ),
        ),
    ]
