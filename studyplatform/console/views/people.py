from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from studyplatform.analysis.models import Flag
from studyplatform.analysis.selection import exclusion_of, with_exclusions
from studyplatform.console.access import Scope, StaffRequest, for_admins, for_researchers, site_url
from studyplatform.console.forms.people import IdentifierForm, ParticipantFilter
from studyplatform.console.listing import page_of
from studyplatform.console.views.bulk import actions_for
from studyplatform.fieldwork.identification import disclose, find_by_identifier
from studyplatform.fieldwork.monitoring.timeline import timeline_of
from studyplatform.play.models import Purpose, Run
from studyplatform.studies.models import Participant


@dataclass(frozen=True)
class Summary:
    participant: Participant
    games: int
    counted: int
    waiting_flags: int
    is_excluded: bool
    runs_excluded: int


_SUMMARISED = (
    "hand_exclusions",
    Prefetch("runs", with_exclusions(Run.objects.filter(purpose=Purpose.STUDY)), "games"),
    "games__flags",
    "games__hand_exclusions",
)


@for_researchers
def participants(request: StaffRequest, scope: Scope) -> HttpResponse:
    chosen = ParticipantFilter(request.GET, scope)
    found = chosen.participants().select_related("cohort").prefetch_related(*_SUMMARISED)
    page = page_of(request, found)
    context = {
        "filter": chosen,
        "page": page,
        "rows": [_summary(each) for each in page],
        "actions": actions_for(scope),
        "identifier_form": IdentifierForm(),
    }
    return scope.render(request, "people/list", context)


@require_POST
@sensitive_post_parameters()
@for_admins
def find(request: StaffRequest, scope: Scope) -> HttpResponse:
    """A POST, so that the id stays out of addresses, histories and logs."""
    form, found = IdentifierForm(request.POST), []
    if form.is_valid():
        found = find_by_identifier(scope.study, form.cleaned_data["identifier"], actor=request.user)
    if len(found) == 1:
        return redirect(scope.url("participant", found[0].pseudonym))
    return scope.render(request, "people/found", {"identifier_form": form, "found": found})


@for_researchers
def participant(request: StaffRequest, scope: Scope, pseudonym: str) -> HttpResponse:
    return _timeline(request, scope, _participant(scope, pseudonym))


@require_POST
@for_admins
def reveal(request: StaffRequest, scope: Scope, pseudonym: str) -> HttpResponse:
    found = _participant(scope, pseudonym)
    disclosure = disclose(found, actor=request.user)
    private_link = site_url(request) + reverse("portal:my_data", args=[disclosure.rights_token])
    return _timeline(request, scope, found, disclosure=disclosure, private_link=private_link)


def _participant(scope: Scope, pseudonym: str) -> Participant:
    rows = scope.study.participants.select_related("cohort", "person", "protocol")
    return get_object_or_404(rows.prefetch_related(*_SUMMARISED), pseudonym=pseudonym)


def _timeline(request: StaffRequest, scope: Scope, found: Participant, **more: Any) -> HttpResponse:
    scope = replace(scope, simulated=found.simulated)
    context = {
        "participant": found,
        "summary": _summary(found),
        "events": timeline_of(found),
        "actions": actions_for(scope),
        "back": scope.url("participant", found.pseudonym),
    }
    return scope.render(request, "people/timeline", context | more)


def _summary(participant: Participant) -> Summary:
    games: list[Run] = participant.games  # type: ignore[attr-defined]
    flags = [flag for run in games for flag in run.flags.all()]
    return Summary(
        participant,
        games=len(games),
        counted=sum(not exclusion_of(run) for run in games),
        waiting_flags=sum(flag.status == Flag.Status.WAITING for flag in flags),
        is_excluded=_is_excluded(participant),
        runs_excluded=sum(map(_is_excluded, games)),
    )


def _is_excluded(subject: Participant | Run) -> bool:
    return any(not exclusion.lifted_at for exclusion in subject.hand_exclusions.all())
