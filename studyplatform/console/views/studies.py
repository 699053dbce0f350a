from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from studyplatform.console.access import (
    Scope,
    StaffRequest,
    for_admins,
    for_researchers,
    for_staff,
    site_url,
)
from studyplatform.console.forms.studies import CohortForm, StudyForm
from studyplatform.fieldwork.progress import progress_of, with_totals
from studyplatform.play.models import EndReason, ProblemReport
from studyplatform.studies.links import cohort_link
from studyplatform.studies.models import Protocol, Study
from studyplatform.studies.queries import current_protocol, public_game_warning, studies_for
from studyplatform.studies.services import cohorts, design
from studyplatform.studies.spec.cohort import CohortKind, CohortSpec
from studyplatform.studies.wording import find_giveaways

_RECENT = 20


@for_staff
def study_list(request: StaffRequest) -> HttpResponse:
    studies = with_totals(studies_for(request.user)).order_by("-created_at")
    return render(request, "console/studies.html", {"studies": studies})


@for_staff
def new_study(request: StaffRequest) -> HttpResponse:
    form = StudyForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            study = design.create_study(
                slug=form.cleaned_data["slug"],
                title=form.cleaned_data["title"],
                id_parameter=form.cleaned_data["id_parameter"],
                plan=form.plan(),
                actor=request.user,
            )
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, "The study is open. Share its link to begin.")
            return redirect("console:study", study.slug)
    chosen = request.POST.getlist("games")
    return render(request, "console/new_study.html", {"form": form, "chosen": chosen})


@for_researchers
def overview(request: StaffRequest, scope: Scope) -> HttpResponse:
    return _overview(request, scope, CohortForm())


@require_POST
@for_admins
def add_cohort(request: StaffRequest, scope: Scope) -> HttpResponse:
    form = CohortForm(request.POST)
    if form.is_valid():
        try:
            kind = "recruiter" if form.cleaned_data["id_parameter"] else "open"
            cohorts.add_cohort(
                scope.study,
                CohortSpec(kind=CohortKind(kind), **form.cleaned_data),
                actor=request.user,
            )
        except ValidationError as error:
            form.add_error(None, error)
        else:
            return redirect(scope.url("study"))
    return _overview(request, scope, form)


@require_POST
@for_admins
def set_status(request: StaffRequest, scope: Scope) -> HttpResponse:
    opening = request.POST.get("status") == Study.Status.OPEN
    try:
        status = Study.Status.OPEN if opening else Study.Status.CLOSED
        design.set_study_status(scope.study, status, actor=request.user)
    except ValidationError as error:
        messages.error(request, error.messages[0])
    else:
        closed = "The study is closed to newcomers. Those who have joined can finish."
        messages.success(request, "The study is open." if opening else closed)
    return redirect(scope.url("study"))


def _overview(request: StaffRequest, scope: Scope, cohort_form: CohortForm) -> HttpResponse:
    study, protocol = scope.study, current_protocol(scope.study)
    base_url = site_url(request)
    cohorts = study.cohorts.filter(simulated=False).annotate(
        joined=Count("participants", filter=Q(participants__simulated=False))
    )
    runs = study.runs.filter(simulated=scope.simulated)
    reports = ProblemReport.objects.filter(run__in=runs).select_related("run")
    context = {
        "protocol": protocol,
        "pool": protocol.pool.select_related("game_version") if protocol else [],
        "public_warning": public_game_warning(study),
        "giveaways": _giveaways(protocol) if protocol else [],
        "cohorts": [(cohort, cohort_link(cohort, base_url)) for cohort in cohorts.order_by("pk")],
        "cohort_form": cohort_form,
        "progress": progress_of(study, simulated=scope.simulated),
        "reports": reports.order_by("-pk")[:_RECENT],
        "faults": runs.filter(end_reason=EndReason.FAULT).order_by("-pk")[:_RECENT],
    }
    return scope.render(request, "study", context)


def _giveaways(protocol: Protocol) -> list[str]:
    return find_giveaways(f"{protocol.consent_version.text}\n{protocol.spec.texts.instructions}")
