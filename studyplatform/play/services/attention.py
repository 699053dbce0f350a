"""Whether a player has the game in view."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from studyplatform.play.models import Run


@transaction.atomic
def note_hidden(run_id: int, tab: str, more: timedelta, spell: timedelta) -> None:
    """Add `more` time with the tab hidden. `spell` is the longest unbroken stretch of it.

    The client is believed only up to the time for which the run's clock has run.
    """
    own = Run.objects.filter(pk=run_id, holder=tab, ended_at=None, consent__ended_at=None)
    run = own.select_for_update(of=["self"], no_key=True).first()
    if run is None or run.started_at is None:
        return
    pauses = run.pauses.filter(began_at__gte=run.started_at)
    paused = pauses.aggregate(total=Sum("length"))["total"] or timedelta()
    played = (run.held_since or timezone.now()) - run.started_at - paused
    run.hidden_for = max(run.hidden_for, min(run.hidden_for + more, played))
    run.longest_hidden = max(run.longest_hidden, min(spell, run.hidden_for))
    run.save(update_fields=["hidden_for", "longest_hidden"])
