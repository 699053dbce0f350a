"""The list of studies, a new study, and a study's home."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from studyplatform.catalog.queries import game_versions
from studyplatform.console.access import (
    Scope,
    StaffRequest,
    for_admins,
    for_designers,
    for_researchers,
    for_staff,
)
from studyplatform.console.studies.forms import NewStudyForm, StudyFileForm, TitleForm
from studyplatform.participation.coverage import coverage_of, spread_of
from studyplatform.participation.previews import can_delete
from studyplatform.participation.progress import progress_of, with_totals
from studyplatform.payments.hourly import underpaid
from studyplatform.studies.checklist import checklist
from studyplatform.studies.drafts import working_spec
from studyplatform.studies.models import Study
from studyplatform.studies.protocol_templates import TEMPLATES
from studyplatform.studies.queries import current_protocol, public_game_warning, studies_for
from studyplatform.studies.services import design, drafts, loading

_WHAT_TABS_HOLD = {
    "Cohorts": "The links to hand out, with their quotas and dates.",
    "Lab": "Seat cards and the seat board.",
    "Monitor": "Who is playing, who is stuck, and reported problems.",
    "Participants": "Each person’s timeline and quality flags.",
    "Results": "Baselines, and the data to download.",
    "Payment": "What is owed, and the bonus file.",
}


@for_staff
def study_list(request: StaffRequest) -> HttpResponse:
    role = request.user.memberships.filter(study=OuterRef("pk")).values("role")
    studies = with_totals(studies_for(request.user)).annotate(role=Subquery(role))
    context = {"studies": studies.defer("draft").order_by("-created_at")}
    return render(request, "console/studies.html", context)


@for_designers
def new_study(request: StaffRequest) -> HttpResponse:
    form = NewStudyForm(request.POST if request.method == "POST" else None, request.user)
    if form.is_valid():
        slug, title = form.cleaned_data["slug"], form.cleaned_data["title"]
        try:
            drafts.start_study(slug=slug, title=title, spec=form.spec(), actor=request.user)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            return redirect("console:study", slug)
    context = {"form": form, "templates": TEMPLATES, "has_games": game_versions().exists()}
    return render(request, "console/new_study.html", context)


@for_designers
def study_from_file(request: StaffRequest) -> HttpResponse:
    form = (
        StudyFileForm(request.POST, request.FILES) if request.method == "POST" else StudyFileForm()
    )
    if form.is_valid():
        source = form.cleaned_data["file"]
        try:
            with source.locating_mistakes():
                study = loading.create_from(source.spec(), actor=request.user)
        except ValidationError as error:
            form.add_error("file", error.messages)
        else:
            return redirect("console:study", study.slug)
    return render(request, "console/study_from_file.html", {"form": form})


@for_researchers
def overview(request: StaffRequest, scope: Scope) -> HttpResponse:
    study, protocol = scope.study, current_protocol(scope.study)
    context: dict[str, object] = {
        "protocol": protocol,
        "progress": progress_of(study, simulated=scope.simulated),
        "title_form": TitleForm(initial={"title": study.title}),
    }
    if protocol:
        coverage = coverage_of(protocol, simulated=scope.simulated)
        context |= {
            "coverage": [each for each in coverage if not each.task_id],
            "spread": spread_of(coverage),
            "public_warning": public_game_warning(study),
            "underpaid": underpaid(study) if scope.is_admin and not scope.simulated else [],
            "what_tabs_hold": _WHAT_TABS_HOLD.items(),
        }
    elif study.status == Study.Status.DRAFT:
        findings = checklist(study, working_spec(study))
        context["can_delete"] = can_delete(study)
        context["blocked"] = {finding.step: finding.text for finding in findings if finding.blocks}
        context["warned"] = {finding.step: finding.text for finding in findings}
    return scope.render(request, "study", context)


@require_POST
@for_admins
def rename(request: StaffRequest, scope: Scope) -> HttpResponse:
    form = TitleForm(request.POST)
    if form.is_valid():
        design.rename_study(scope.study, form.cleaned_data["title"], actor=request.user)
    else:
        messages.error(request, f"The title was not changed. {form.errors['title'][0]}")
    return redirect(scope.url("study"))
