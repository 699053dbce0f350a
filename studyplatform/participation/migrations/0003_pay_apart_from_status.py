from decimal import Decimal

from django.apps.registry import Apps
from django.db import migrations, models

from studyplatform.studies.codes import new_completion_code


def keep_returns(apps: Apps, schema_editor: object) -> None:
    returned = models.Q(returned=True)
    payee = apps.get_model("fieldwork", "Payee")  # type: ignore[misc]  # now in `payments`
    payee.objects.filter(returned).update(status="RETURNED")


def credit_those_who_played_everything(apps: Apps, schema_editor: object) -> None:
    """A completion code earns the base. Their outcome stays, as figures may rest on it."""
    cut_off = apps.get_model("studies", "Participant").objects.filter(
        outcome__in=["timed_out", "removed", "withdrawn"], completion_code="", simulated=False
    )
    for participant in cut_off.select_related("protocol"):
        protocol = participant.protocol
        games, tasks = protocol.document["games"], protocol.document["tasks"]
        due = (games["per_person"] or len(games["pool"])) if games["pool"] else 0
        due += min(tasks["per_person"] or protocol.task_count, protocol.task_count)
        runs = apps.get_model("play", "Run").objects.filter(
            participant=participant, purpose="study"
        )
        last = runs.order_by("pk").last()
        if not last or not last.ended_at or runs.count() < due or last.end_reason == "stopped":
            continue
        by_the_clock = last.end_reason in ("abandoned", "time_limit")
        if not by_the_clock or participant.last_seen_at >= last.ended_at:
            participant.completion_code = new_completion_code()
            participant.save(update_fields=["completion_code"])


class Migration(migrations.Migration):
    dependencies = [
        ("fieldwork", "0002_readers_and_previews"),
        ("play", "0001_initial"),
        ("studies", "0003_withdrawal_apart_from_outcome"),
    ]

    operations = [
        migrations.AddField(
            model_name="topup",
            name="adjusted",
            field=models.DecimalField(decimal_places=2, default=Decimal("0"), max_digits=14),
        ),
        migrations.AddField(
            model_name="payee",
            name="status",
            field=models.CharField(
                blank=True,
                help_text="Of their submission on Prolific, as last reconciled.",
                max_length=30,
            ),
        ),
        migrations.RunPython(keep_returns, migrations.RunPython.noop),
        migrations.RemoveField(model_name="payee", name="returned"),
        migrations.RunPython(credit_those_who_played_everything, migrations.RunPython.noop),
    ]
