"""`/scorecards/<id>`, the address that the official harnesses print as they finish."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from studyplatform.accounts.models import Staff
from studyplatform.agents.models import Scorecard


@never_cache
@require_safe
def card_link(request: HttpRequest, token: str) -> HttpResponse:
    """The id turns up in logs, so it alone shows nothing of a card that is not published."""
    card = get_object_or_404(Scorecard, token=token)
    if isinstance(request.user, Staff) and request.user.is_designer:
        return redirect("console:scorecard", token)
    if card.published:
        return redirect("portal:scorecard", token)
    address = request.build_absolute_uri(f"/api/scorecard/{token}")
    return render(request, "portal/unpublished_card.html", {"card": card, "address": address})
