"""Acts on many participants at once, after a page that says on whom."""

from collections.abc import Callable
from dataclasses import dataclass

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from studyplatform.accounts.models import Staff
from studyplatform.analysis.services.exclusions import exclude_participants, include_participants
from studyplatform.analysis.services.flags import dismiss_flags_of
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.forms.people import ParticipantFilter
from studyplatform.console.views.review import way_back
from studyplatform.fieldwork.removal import end_participation
from studyplatform.studies.models import Participant, Study

_NAMES_SHOWN = 30


@dataclass(frozen=True)
class BulkAction:
    label: str
    effect: str
    outcome: str  # what the number that `apply` returns counts
    apply: Callable[[Study, QuerySet[Participant], str, Staff], int]
    needs_reason: bool = False
    is_for_admins: bool = False


_ACTIONS = {
    "exclude": BulkAction(
        "Exclude",
        "All their runs, later ones too, leave the baselines and the coverage. They can go on "
        "playing, and you can include them again.",
        "Participants newly excluded",
        lambda study, who, reason, actor: exclude_participants(study, who, reason, actor=actor),
        needs_reason=True,
    ),
    "include": BulkAction(
        "Include again",
        "Every exclusion by hand of them or their runs is lifted, and stays in their history. "
        "The protocol’s rules and withdrawals still apply.",
        "Participants included again",
        lambda study, who, _, actor: include_participants(study, who, actor=actor),
    ),
    "dismiss": BulkAction(
        "Dismiss flags",
        "Their flags that wait to be judged are dismissed. A run that a rule left out for such a "
        "flag counts again.",
        "Flags dismissed",
        lambda study, who, _, actor: dismiss_flags_of(study, who, actor=actor),
    ),
    "end": BulkAction(
        "End participation",
        "Any game under way ends at once and their seat is freed. They get no completion code and "
        "cannot join again. Those who have finished are left as they are. This cannot be undone.",
        "Participations ended",
        lambda study, who, _, actor: end_participation(study, who, actor=actor),
        is_for_admins=True,
    ),
}


def actions_for(scope: Scope) -> dict[str, BulkAction]:
    return {
        name: each for name, each in _ACTIONS.items() if scope.is_admin or not each.is_for_admins
    }


@require_POST
@for_researchers
def act(request: StaffRequest, scope: Scope) -> HttpResponse:
    name = request.POST.get("action", "")
    if name not in _ACTIONS:
        raise BadRequest(f"The action must be one of: {', '.join(_ACTIONS)}.")
    if name not in actions_for(scope):
        raise PermissionDenied
    action, chosen = _ACTIONS[name], _chosen(request, scope)
    back = way_back(request, scope.url("participants"))
    pseudonyms = list(chosen.order_by("-pk").values_list("pseudonym", flat=True))
    if not pseudonyms:
        messages.error(request, "Nobody was chosen. Tick at least one participant.")
        return redirect(back)

    error = ""
    if "confirmed" in request.POST:
        try:
            done = action.apply(scope.study, chosen, request.POST.get("reason", ""), request.user)
        except ValidationError as refusal:
            error = refusal.messages[0]
        else:
            messages.success(request, f"{action.outcome}: {done:,}.")
            return redirect(back)
    context = {
        "name": name,
        "action": action,
        "pseudonyms": pseudonyms,
        "shown": pseudonyms[:_NAMES_SHOWN],
        "unshown": len(pseudonyms[_NAMES_SHOWN:]),
        "error": error,
        "back": back,
    }
    return scope.render(request, "people/confirm", context)


def _chosen(request: StaffRequest, scope: Scope) -> QuerySet[Participant]:
    """The confirming page names everyone, so that nobody who joins meanwhile is swept up."""
    if "all_matching" in request.POST:
        return ParticipantFilter(request.GET, scope).participants()
    named = " ".join(request.POST.getlist("participants")).replace("\0", "").split()
    return scope.study.participants.filter(simulated=scope.simulated, pseudonym__in=named)
