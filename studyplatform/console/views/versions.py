"""A protocol's history, and its file."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import content_disposition_header

from studyplatform.accounts.services import audit
from studyplatform.console.access import Scope, StaffRequest, for_admins, for_researchers
from studyplatform.console.editor.changes import changes_between
from studyplatform.console.editor.outline import outline
from studyplatform.console.editor.steps import render_editor, steps_for
from studyplatform.console.forms.studies import UploadForm
from studyplatform.studies.drafts import working_spec
from studyplatform.studies.files.writing import write_study
from studyplatform.studies.services import loading


@for_researchers
def history(request: StaffRequest, scope: Scope) -> HttpResponse:
    study = scope.study
    protocols = list(study.protocols.select_related("consent_version").order_by("-version"))
    people = study.participants.filter(simulated=scope.simulated)
    counts = dict(people.values_list("protocol").annotate(Count("pk")).order_by())
    versions = [
        {
            "protocol": protocol,
            "participants": counts.get(protocol.pk, 0),
            "changes": earlier and changes_between(earlier.spec, protocol.spec, steps_for(scope)),
            "asked_again": earlier and earlier.consent_version != protocol.consent_version,
        }
        for protocol, earlier in zip(protocols, [*protocols[1:], None], strict=False)
    ]
    return render_editor(request, scope, working_spec(study), "history", {"versions": versions})


@for_researchers
def version(request: StaffRequest, scope: Scope, number: int) -> HttpResponse:
    shown = get_object_or_404(scope.study.protocols, version=number)
    context = {"shown": shown, "outline": outline(shown.spec, steps_for(scope))}
    return render_editor(request, scope, working_spec(scope.study), "version", context)


@for_admins
def upload(request: StaffRequest, scope: Scope) -> HttpResponse:
    study = scope.study
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        source, seen = form.cleaned_data["file"], request.POST.get("seen", "")
        try:
            with source.locating_mistakes():
                spec = source.spec(slug=study.slug)
                loading.update_from(study, spec, seen=seen, actor=request.user)
        except ValidationError as error:
            study.refresh_from_db()
            form.add_error("file", error.messages)
        else:
            messages.success(request, f"Loaded: {source.name}.")
            return redirect(scope.url("protocol"))
    return render_editor(request, scope, working_spec(study), "file", {"form": form})


@for_admins
def download(request: StaffRequest, scope: Scope) -> HttpResponse:
    audit(request.user, "download", f"study:{scope.study}", table="protocol")
    return HttpResponse(
        write_study(loading.describe(scope.study)),
        content_type="application/toml; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{scope.study}.toml")},
    )
