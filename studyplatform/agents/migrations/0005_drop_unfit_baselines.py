from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def is_unfit(baselines: list[int], level_count: int) -> bool:
    return len(baselines) != level_count or min(baselines) < 1


def drop_unfit_baselines(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """They gave wrong scores. Their games then have no baseline, until they are added again.

    A release's baselines are frozen, so the cards that are pinned to one keep them.
    """

    def rows(model: str) -> Any:
        return apps.get_model(model).objects.using(schema_editor.connection.alias)

    versions = rows("catalog.GameVersion").filter(baseline_actions__isnull=False)
    for pk, baselines, levels in list(
        versions.values_list("pk", "baseline_actions", "level_count")
    ):
        if baselines and is_unfit(baselines, levels):
            versions.filter(pk=pk).update(baseline_actions=None)

    # A card keeps the baselines that it opened with, which may have been put right since.
    pinned = rows("agents.CardGame").filter(card__release_name="", baselines__isnull=False)
    found = pinned.values_list("pk", "card", "baselines", "version__level_count").iterator()
    for pk, card, _, _ in [row for row in found if row[2] and is_unfit(*row[2:])]:
        pinned.filter(pk=pk).update(baselines=None)
        for results in ("agents.SetResult", "agents.CardResult"):  # a job makes them again
            rows(results).filter(card=card).delete()


class Migration(migrations.Migration):
    dependencies = [("agents", "0004_narrowed_keys")]

    operations = [migrations.RunPython(drop_unfit_baselines, migrations.RunPython.noop)]
