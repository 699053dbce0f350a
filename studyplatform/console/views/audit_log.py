from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from studyplatform.accounts.models import AuditEntry
from studyplatform.console.access import Scope, StaffRequest, for_admins, for_operators
from studyplatform.console.audit_wording import describe
from studyplatform.console.forms.audit_log import LogFilter
from studyplatform.console.listing import search_and_page
from studyplatform.studies.queries import audit_entries_of


@for_admins
def study_log(request: StaffRequest, scope: Scope) -> HttpResponse:
    return scope.render(request, "staff/study_log", _log(request, audit_entries_of(scope.study)))


@for_operators
def installation_log(request: StaffRequest) -> HttpResponse:
    context = _log(request, AuditEntry.objects.all())
    return render(request, "console/staff/installation_log.html", context)


def _log(request: StaffRequest, entries: QuerySet[AuditEntry]) -> dict[str, Any]:
    form = LogFilter(entries, request.GET)
    listing = search_and_page(request, form.chosen().select_related("actor"), "subject", "detail")
    return listing | {
        "form": form,
        "lines": [describe(entry) for entry in listing["page"]],
        "is_filtered": bool(listing["search"]) or form.has_changed(),
    }
