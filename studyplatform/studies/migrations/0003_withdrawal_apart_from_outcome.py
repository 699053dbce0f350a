from django.apps.registry import Apps
from django.db import migrations, models
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce


def date_withdrawals(apps: Apps, schema_editor: object) -> None:
    """A withdrawal ended their consent, unless their ending had done so already.

    It also replaced their outcome. Only a completion can be told afterwards, by its code.
    """
    consents = apps.get_model("studies", "Consent").objects.filter(participant=OuterRef("pk"))
    ended_at = Subquery(consents.order_by("-pk").values("ended_at")[:1])
    withdrawn = apps.get_model("studies", "Participant").objects.filter(outcome="withdrawn")
    withdrawn.update(withdrawn_at=Coalesce(ended_at, "finished_at", "last_seen_at"))
    withdrawn.exclude(completion_code="").update(outcome="completed")


class Migration(migrations.Migration):
    dependencies = [("studies", "0002_longer_task_ids")]

    operations = [
        migrations.AddField(
            model_name="participant",
            name="withdrawn_at",
            field=models.DateTimeField(help_text="When they took their records back.", null=True),
        ),
        migrations.RunPython(date_withdrawals, migrations.RunPython.noop),
    ]
