from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("studies", "0003_withdrawal_apart_from_outcome")]

    operations = [
        migrations.AddField(
            model_name="erasure",
            name="record_hash",
            field=models.CharField(
                default="",
                help_text="Of their deleted token, to find them in a backup.",
                max_length=64,
            ),
        ),
    ]
