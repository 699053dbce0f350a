"""What the proctor's pages share."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Concatenate

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyplatform.console.access import Scope, StaffRequest, View, for_proctors
from studyplatform.fieldwork.models import Sitting
from studyplatform.fieldwork.payment.earnings import earners_in
from studyplatform.studies.models import Cohort
from studyplatform.studies.queries import rooms_for


def for_room[**P](
    view: Callable[Concatenate[StaffRequest, Scope, Cohort, P], HttpResponse],
) -> View:
    """Find the room in the address, if it is one that this member of staff may run."""

    def wrapper(
        request: StaffRequest, scope: Scope, /, room_id: int, *args: P.args, **kwargs: P.kwargs
    ) -> HttpResponse:
        room = get_object_or_404(rooms_for(request.user, scope.study), pk=room_id)
        # A room is real or simulated by itself, so there is nothing to switch between.
        scope = replace(scope, simulated=room.simulated, has_simulated=False)
        return view(request, scope, room, *args, **kwargs)

    functools.update_wrapper(wrapper, view)
    return for_proctors(wrapper)


def live_page(
    request: StaffRequest, scope: Scope, name: str, context: dict[str, Any]
) -> HttpResponse:
    if "X-Refresh" in request.headers:  # it must not use up a message meant for a real page
        context["messages"] = []
    return scope.render(request, f"lab/{name}", context)


def cleaned(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise ValidationError(
            [error for errors in form.errors.as_data().values() for error in errors]
        )
    return form.cleaned_data


def pay_of(scope: Scope, sittings: Iterable[Sitting]) -> dict[int, str]:
    """What those who have finished have earned, by participant. Only admins are told."""
    if not scope.is_admin:
        return {}
    among = scope.study.participants.filter(pk__in=[each.participant_id for each in sittings])
    return {
        pk: " + ".join(f"{sums.total} {currency}" for currency, sums in earner.earned.items())
        for pk, earner in earners_in(scope.study, among).items()
    }
