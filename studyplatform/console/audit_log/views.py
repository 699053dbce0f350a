from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from studyplatform.accounts.models import AuditEntry, Staff
from studyplatform.console.access import Scope, StaffRequest, for_admins, for_operators
from studyplatform.console.audit_log.wording import describe, describe_verb
from studyplatform.console.listing import search_and_page
from studyplatform.studies.queries import audit_entries_of


def _date_field(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


class LogFilter(forms.Form):
    """Offers only the people and the events that occur in this log."""

    since = _date_field("From")
    until = _date_field("To")

    def __init__(self, entries: QuerySet[AuditEntry], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._entries = entries
        self.fields["who"] = forms.ModelChoiceField(
            Staff.objects.filter(pk__in=entries.values("actor")).order_by("username"),
            required=False,
            to_field_name="username",
            empty_label="Anyone",
        )
        verbs = sorted(entries.values_list("verb", flat=True).distinct(), key=describe_verb)
        self.fields["what"] = forms.ChoiceField(
            choices=[("", "Anything"), *((verb, describe_verb(verb)) for verb in verbs)],
            required=False,
        )
        self.order_fields(["who", "what"])

    def chosen(self) -> QuerySet[AuditEntry]:
        if not self.is_valid():
            return self._entries.none()
        lookups = {
            "who": "actor",
            "what": "verb",
            "since": "at__date__gte",
            "until": "at__date__lte",
        }
        given = {lookups[name]: value for name, value in self.cleaned_data.items() if value}
        return self._entries.filter(**given)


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
