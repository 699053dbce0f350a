import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fieldwork", "0001_initial"),
        ("play", "0001_initial"),
        ("studies", "0002_longer_task_ids"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="reservation",
            name="reader",
            field=models.CharField(
                blank=True,
                help_text="The hash of the token that Start gave a browser.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="reservation",
            name="reading_since",
            field=models.DateTimeField(help_text="From Start, or the last pause.", null=True),
        ),
        migrations.AlterField(
            model_name="reservation",
            name="roster_id",
            field=models.CharField(
                blank=True, help_text="If a proctor entered one.", max_length=254
            ),
        ),
        migrations.CreateModel(
            name="Preview",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "made_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="preview",
                        to="play.run",
                    ),
                ),
                (
                    "study",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="preview",
                        to="studies.study",
                    ),
                ),
            ],
        ),
    ]
