from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from studyplatform.console.access import Scope, StaffRequest, for_admins, site_url
from studyplatform.console.cohorts.forms import CohortForm
from studyplatform.participation.progress import intakes_of
from studyplatform.studies.exits import cohort_link
from studyplatform.studies.models import Cohort
from studyplatform.studies.services import cohorts
from studyplatform.studies.spec.cohort import CohortKind


def find_cohort(scope: Scope, cohort_id: int, **conditions: object) -> Cohort:
    return get_object_or_404(scope.study.cohorts, pk=cohort_id, simulated=False, **conditions)


@for_admins
def cohort_list(request: StaffRequest, scope: Scope) -> HttpResponse:
    base_url = site_url(request)
    cards = [(intake, cohort_link(intake.cohort, base_url)) for intake in intakes_of(scope.study)]
    is_local = request.get_host().startswith(("localhost", "127.", "[::1]"))
    context = {"cards": cards, "links_are_local": is_local and request.get_host() in base_url}
    return scope.render(request, "cohorts/list", context)


@for_admins
def choose_kind(request: StaffRequest, scope: Scope) -> HttpResponse:
    return scope.render(request, "cohorts/new", {})


@for_admins
def add(request: StaffRequest, scope: Scope, kind: str) -> HttpResponse:
    if kind not in CohortKind.values:
        raise Http404
    form = CohortForm(CohortKind(kind), request.POST or None)
    if form.is_valid():
        try:
            cohort = cohorts.add_cohort(scope.study, form.spec, actor=request.user)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, f"Added “{cohort}”.")
            if kind == CohortKind.INVITATIONS:
                return redirect(scope.url("invitations", cohort.pk))
            return redirect(scope.url("cohorts"))
    return scope.render(request, "cohorts/form", {"form": form})


@for_admins
def edit(request: StaffRequest, scope: Scope, cohort_id: int) -> HttpResponse:
    cohort = find_cohort(scope, cohort_id)
    name, joined = cohort.name, cohorts.has_been_joined(cohort)
    form = CohortForm(CohortKind(cohort.kind), request.POST or None, cohorts.spec_of(cohort))
    if joined and (field := form.fields.get("id_parameter")):
        field.widget.attrs["readonly"] = True
        field.help_text = "People have joined under it, so it is fixed."
    if form.is_valid():
        try:
            cohorts.change_cohort(cohort, form.spec, actor=request.user)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, f"Saved “{cohort}”.")
            return redirect(scope.url("cohorts"))
    context = {"form": form, "cohort": cohort, "name": name, "joined": joined}
    return scope.render(request, "cohorts/form", context)


@require_POST
@for_admins
def remove(request: StaffRequest, scope: Scope, cohort_id: int) -> HttpResponse:
    cohort = find_cohort(scope, cohort_id)
    try:
        cohorts.remove_cohort(cohort, actor=request.user)
    except ValidationError as error:
        messages.error(request, error.messages[0])
    else:
        messages.success(request, f"Removed “{cohort}”.")
    return redirect(scope.url("cohorts"))
