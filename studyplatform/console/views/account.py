"""A member of staff's own account."""

from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from studyplatform.accounts import second_factor, staffing
from studyplatform.accounts.models import AuditEntry
from studyplatform.console.access import StaffRequest, for_staff, site_url
from studyplatform.console.audit_wording import describe
from studyplatform.console.forms.accounts import ChangePasswordForm, ConfirmingForm, TurnOnForm
from studyplatform.console.forms.submitting import posted, refusals_on

_PENDING_SECRET = "second_factor_secret"
_RECENT = 10


@for_staff
@sensitive_post_parameters()
def account(request: StaffRequest) -> HttpResponse:
    staff = request.user
    form = ChangePasswordForm(staff, posted(request))
    if form.is_valid():
        staffing.set_password(staff, form.cleaned_data["new_password1"])
        update_session_auth_hash(request, staff)
        messages.success(request, "Your password is changed, and other browsers are signed out.")
        return redirect("console:account")
    recent = AuditEntry.objects.filter(subject=staff.subject).select_related("actor")
    context = {
        "form": form,
        "codes_left": second_factor.recovery_codes_left(staff),
        "lines": [describe(entry) for entry in recent.order_by("-pk")[:_RECENT]],
    }
    return render(request, "console/staff/account.html", context)


@for_staff
@sensitive_post_parameters()
def two_factor(request: StaffRequest) -> HttpResponse:
    return _manage(request) if request.user.has_second_factor else _set_up(request)


def _set_up(request: StaffRequest) -> HttpResponse:
    staff = request.user
    # Kept until it is confirmed, so that a reload or a typo does not spoil a scanned code.
    secret = request.session.setdefault(_PENDING_SECRET, second_factor.new_secret())
    form = TurnOnForm(staff, posted(request))
    if form.is_valid():
        with refusals_on(form):
            codes = second_factor.turn_on(staff, secret, form.cleaned_data["code"])
            del request.session[_PENDING_SECRET]
            update_session_auth_hash(request, staff)
            return _show_codes(request, codes)
    link = second_factor.app_link(secret, staff, urlsplit(site_url(request)).hostname or "")
    context = {
        "form": form,
        "app_link": link,
        "secret": " ".join(secret[start : start + 4] for start in range(0, len(secret), 4)),
    }
    return render(request, "console/staff/two_factor_off.html", context)


def _manage(request: StaffRequest) -> HttpResponse:
    staff, action = request.user, request.POST.get("action")
    # A reload of the page that turned it on posts no action, and must change nothing.
    form = ConfirmingForm(staff, request.POST if action in ("renew", "turn_off") else None)
    if form.is_valid():
        with refusals_on(form):
            if action == "renew":
                return _show_codes(request, second_factor.renew_recovery_codes(staff))
            second_factor.turn_off(staff, actor=staff)
            messages.success(request, "Two-factor sign-in is off.")
            return redirect("console:account")
    context = {"form": form, "codes_left": second_factor.recovery_codes_left(staff)}
    return render(request, "console/staff/two_factor_on.html", context)


def _show_codes(request: StaffRequest, codes: list[str]) -> HttpResponse:
    return render(request, "console/staff/recovery_codes.html", {"codes": "\n".join(codes)})
