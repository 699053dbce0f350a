"""Keys to the agents' API, for those who run the installation."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from studyplatform.agents.games import listed_to
from studyplatform.agents.models import ApiKey
from studyplatform.agents.queries import cards_of, keys_with_use
from studyplatform.agents.services import keys
from studyplatform.console.access import StaffRequest, for_operators, site_url
from studyplatform.console.forms import posted, refusals_on
from studyplatform.console.keys.forms import NewKeyForm, TermsForm
from studyplatform.console.listing import page_of, search_and_page


@for_operators
def key_list(request: StaffRequest) -> HttpResponse:
    form, new = NewKeyForm(posted(request)), None
    if form.is_valid():
        with refusals_on(form):
            # No redirect follows, since the secret would have to be stored to outlast one.
            new = keys.make_key(form.cleaned_data["name"], form.terms(), actor=request.user)
            form = NewKeyForm()
    context = {"form": form, "new": new, "site_url": site_url(request)}
    listed = search_and_page(request, keys_with_use(), "name", "hint")
    return render(request, "console/keys/list.html", context | listed)


@for_operators
def key_detail(request: StaffRequest, pk: int) -> HttpResponse:
    key = get_object_or_404(keys_with_use(), pk=pk)
    form = TermsForm(posted(request), initial=TermsForm.initial_for(key), anonymous=key.anonymous)
    if form.is_valid():
        with refusals_on(form):
            keys.change_terms(key, form.terms(), actor=request.user)
            messages.success(request, "The terms are saved.")
            return redirect("console:key", pk)
    page = page_of(request, cards_of(key))
    context = {
        "key": key,
        "form": form,
        "page": page,
        "games": [] if key.revoked_at else listed_to(key),
        # To a template, a label named "items" would hide the dictionary's own.
        "cards": [(card, sorted(card.labels.items())) for card in page],
        "open_cards": key.cards.filter(closed_at=None).count(),
        "downloads": key.downloads.select_related("game").order_by("game__name"),
    }
    return render(request, "console/keys/key.html", context)


@require_POST
@for_operators
def revoke(request: StaffRequest, pk: int) -> HttpResponse:
    keys.revoke_key(get_object_or_404(ApiKey, pk=pk), actor=request.user)
    messages.success(request, "The key is revoked. Its scorecards are kept.")
    return redirect("console:key", pk)
