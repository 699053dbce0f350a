from collections.abc import Iterator
from typing import IO

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST, require_safe

from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.datasets.forms import ExportForm
from studyplatform.console.downloads import attachment
from studyplatform.console.forms import posted, refusals_on
from studyplatform.datasets.exports import stored
from studyplatform.datasets.exports.credits import COMMON_LICENCES
from studyplatform.datasets.exports.extract import Extract
from studyplatform.datasets.exports.tables import tables_for
from studyplatform.datasets.models import Export

_HISTORY = 10
_NO_NEWS = (Export.Status.CANCELLED, Export.Status.DELETED)  # they must not hide a recall
_CHUNK = 2**20


@for_researchers
def exports(request: StaffRequest, scope: Scope) -> HttpResponse:
    form = ExportForm(posted(request), scope)
    if form.is_valid():
        with refusals_on(form):
            recordings = form.cleaned_data["recordings"]
            stored.request_export(
                form.extract, form.credit, recordings=recordings, actor=request.user
            )
            return redirect(scope.url("exports"))
    made = scope.study.exports.select_related("requested_by").order_by("-pk")
    pending = made.filter(status__in=Export.UNFINISHED).first()
    shown = made.filter(simulated=scope.simulated).exclude(status__in=Export.UNFINISHED)
    everyone = Extract(scope.study, scope.simulated)
    context = {
        "form": form,
        "pending": pending,
        "is_behind_another": pending and stored.is_behind_another(pending),
        "ready": shown.filter(status=Export.Status.READY),
        "past": shown.exclude(status=Export.Status.READY)[:_HISTORY],
        "latest": shown.exclude(status__in=_NO_NEWS).first(),
        "participants": everyone.participants().count(),
        "allowing": Extract(scope.study, scope.simulated, public=True).participants().count(),
        "has_runs": everyone.runs().exists(),
        "licences": COMMON_LICENCES,
        "tables": tables_for(scope.kinds),
        "kept_days": stored.KEPT_FOR.days,
    }
    return scope.render(request, "results/exports", context)


@require_safe
@for_researchers
def download(request: StaffRequest, scope: Scope, pk: int) -> HttpResponseBase:
    export = get_object_or_404(scope.study.exports, pk=pk)
    try:
        file = stored.open_export(export, actor=request.user)
    except ValidationError as error:
        messages.error(request, error.messages[0])
        return redirect(scope.url("exports"))
    name = f"{stored.extract_of(export).name}-{export.requested_at:%Y-%m-%d}.zip"
    response = attachment(_chunks(file), name, "application/zip")
    response["Content-Length"] = str(export.size)
    return response


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK):
            yield chunk


@require_POST
@for_researchers
def cancel(request: StaffRequest, scope: Scope, pk: int) -> HttpResponse:
    stored.cancel_export(get_object_or_404(scope.study.exports, pk=pk), actor=request.user)
    return redirect(scope.url("exports"))


@for_researchers
def delete(request: StaffRequest, scope: Scope, pk: int) -> HttpResponse:
    export = get_object_or_404(scope.study.exports, pk=pk)
    if request.method == "POST":
        stored.delete_export(export, actor=request.user)
        messages.success(request, "The export is deleted from the server.")
    elif export.status == Export.Status.READY:
        return scope.render(request, "results/delete_export", {"export": export})
    return redirect(scope.url("exports"))
