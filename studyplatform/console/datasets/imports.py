"""Runs from elsewhere: bring the files, see what they would add, import them."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from studyplatform.console.access import Scope, StaffRequest, for_designers, for_researchers
from studyplatform.console.datasets.forms import NewStudyUploadForm, UploadForm
from studyplatform.console.forms import posted
from studyplatform.datasets.imports import uploads
from studyplatform.datasets.imports.previews import ImportPreview
from studyplatform.datasets.imports.services import undo_import
from studyplatform.datasets.models import Upload

_PER_PAGE = 20
_GAMES_SHOWN = 300


@for_researchers
def import_list(request: StaffRequest, scope: Scope) -> HttpResponse:
    form = UploadForm(posted(request), request.FILES or None)
    if form.is_valid():
        upload = uploads.receive_upload(**form.cleaned_data, study=scope.study, actor=request.user)
        return redirect(scope.url("import", upload.token))
    page = Paginator(uploads.uploads_of(scope.study), _PER_PAGE).get_page(request.GET.get("page"))
    return scope.render(request, "imports/list", {"form": form, "page": page})


@for_researchers
def import_detail(request: StaffRequest, scope: Scope, token: str) -> HttpResponse:
    upload = get_object_or_404(uploads.uploads_of(scope.study), token=token)
    if request.POST.get("decision") == "undo":
        return _undo(request, scope, upload)
    if request.method == "POST":
        return _decide(request, upload, scope.url("imports"))
    return scope.render(request, "imports/detail", _shown(upload, scope.url("imports")))


@for_designers
def study_from_runs(request: StaffRequest) -> HttpResponse:
    form = NewStudyUploadForm(posted(request), request.FILES or None)
    if form.is_valid():
        upload = uploads.receive_upload(**form.cleaned_data, study=None, actor=request.user)
        return redirect("console:new_study_import", upload.token)
    waiting = uploads.uploads_for_new_studies(request.user).filter(study=None)
    context = {"form": form, "page": waiting.select_related("made_by")}
    return render(request, "console/imports/new_study.html", context)


@for_designers
def new_study_import(request: StaffRequest, token: str) -> HttpResponse:
    upload = get_object_or_404(uploads.uploads_for_new_studies(request.user), token=token)
    if upload.study_id:
        return redirect("console:import", upload.slug, upload.token)
    start = reverse("console:study_from_runs")
    if request.method == "POST":
        return _decide(request, upload, start)
    return render(request, "console/imports/new_study_detail.html", _shown(upload, start))


def _decide(request: StaffRequest, upload: Upload, start: str) -> HttpResponse:
    decision = request.POST.get("decision")
    if decision == "discard" and uploads.discard_upload(upload, actor=request.user):
        messages.success(request, "The files are deleted, and nothing was imported.")
        return redirect(start)
    if decision == "choose":
        games = [game for field, game in request.POST.items() if field.startswith("game-")]
        is_new = uploads.choose_versions(upload, list(map(str, games)))
    else:
        is_new = decision == "import" and uploads.confirm_upload(upload, actor=request.user)
    if not is_new:
        messages.warning(request, "That had been decided already.")
    return redirect(request.get_full_path())


def _undo(request: StaffRequest, scope: Scope, upload: Upload) -> HttpResponse:
    try:
        count = undo_import(scope.study, upload, request.POST.get("reason", ""), actor=request.user)
    except ValidationError as error:
        messages.warning(request, " ".join(error.messages))
    else:
        messages.success(request, f"The import is undone. Runs deleted: {count:,}.")
    return redirect(request.get_full_path())


def _shown(upload: Upload, start: str) -> dict[str, Any]:
    preview = ImportPreview.model_validate(upload.preview or {})
    games = preview.games[:_GAMES_SHOWN]
    return {
        "upload": upload,
        "preview": preview,
        "games": games,
        "more_games": len(preview.games) - len(games),
        "start": start,
    }
