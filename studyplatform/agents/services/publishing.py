"""Puts cards on the public site, and takes them off. Nothing is there until staff say so."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction

from studyplatform.accounts.models import Staff
from studyplatform.accounts.services import audit
from studyplatform.agents.models import Scorecard
from studyplatform.studies.models import Role
from studyplatform.studies.queries import role_of


@transaction.atomic
def set_published(cards: Sequence[Scorecard], published: bool, *, actor: Staff) -> int:
    """All of them or none. Returns how many changed."""
    changing = [card for card in cards if card.published != published]
    if published:
        _require_publishable(changing, actor)
    Scorecard.objects.filter(pk__in=[card.pk for card in changing]).update(published=published)
    for card in changing:
        audit(actor, "publish_card" if published else "unpublish_card", f"scorecard:{card}")
    return len(changing)


def _require_publishable(cards: Sequence[Scorecard], actor: Staff) -> None:
    if still_open := next((card for card in cards if not card.closed_at), None):
        raise ValidationError(f"Scorecard {still_open} is still open, so nothing was published.")
    for release in {card.release for card in cards if card.release}:
        if role_of(actor, release.study) != Role.ADMIN:
            raise ValidationError(
                f"Publishing would show figures from the release “{release}”, which only an admin "
                "of its study may do. Nothing was published."
            )
