"""Every account of the installation, for those who run it."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from studyplatform.accounts import second_factor, staffing
from studyplatform.accounts.models import Staff, StaffLink
from studyplatform.console.access import StaffRequest, for_operators
from studyplatform.console.forms.accounts import AccessForm, StaffInvitationForm
from studyplatform.console.forms.submitting import posted
from studyplatform.console.views.staff_links import shown_once
from studyplatform.fieldwork.lab.proctoring import renew_move_codes
from studyplatform.fieldwork.previews import clear_old_previews


@for_operators
def staff_list(request: StaffRequest) -> HttpResponse:
    form, context = StaffInvitationForm(posted(request)), {}
    if form.is_valid():
        context = shown_once(request, staffing.invite(**form.cleaned_data, actor=request.user))
        form = StaffInvitationForm()
    accounts = Staff.objects.select_related("second_factor").annotate(
        study_count=Count("memberships", filter=Q(memberships__study__preview_of=None))
    )
    context |= {
        "form": form,
        "accounts": accounts.order_by("-is_active", "username"),
        "invitations": _invitations().filter(pk__in=StaffLink.objects.usable()),
    }
    return render(request, "console/staff/staff.html", context)


@require_POST
@for_operators
def revoke_invitation(request: StaffRequest, pk: int) -> HttpResponse:
    try:
        staffing.revoke_invitation(get_object_or_404(_invitations(), pk=pk), actor=request.user)
    except ValidationError as error:
        messages.error(request, error.messages[0])
    else:
        messages.success(request, "The invitation is withdrawn. Its link no longer works.")
    return redirect("console:staff")


@for_operators
def staff_account(request: StaffRequest, pk: int) -> HttpResponse:
    staff, context = get_object_or_404(Staff, pk=pk), {}
    if request.method == "POST":
        try:
            if request.POST.get("action") != "reset_password":
                messages.success(request, _change(request, staff))
                renew_move_codes()
                clear_old_previews()
                return redirect("console:staff_account", pk)
            context = shown_once(request, staffing.offer_password_reset(staff, actor=request.user))
        except ValidationError as error:
            messages.error(request, error.messages[0])
    context |= {
        "staff": staff,
        "form": AccessForm(initial={"access": staff.access}),
        "memberships": staff.memberships.filter(study__preview_of=None).select_related("study"),
    }
    return render(request, "console/staff/staff_account.html", context)


def _change(request: StaffRequest, staff: Staff) -> str:
    """Returns what to tell the operator."""
    form, actor = AccessForm(request.POST), request.user
    match request.POST.get("action"):
        case "change_access" if form.is_valid():
            staffing.change_access(staff, form.cleaned_data["access"], actor=actor)
            return f"{staff}’s access is now {staff.access.label.lower()}."
        case "deactivate":
            staffing.set_active(staff, False, actor=actor)
            return f"{staff} is signed out, and cannot sign in."
        case "reactivate":
            staffing.set_active(staff, True, actor=actor)
            return f"{staff} can sign in again."
        case "remove_second_factor" if staff != actor:  # their own needs their password
            second_factor.turn_off(staff, actor=actor)
            return f"{staff} now signs in with the password alone."
    raise ValidationError("Nothing was changed. Please use one of the buttons below.")


def _invitations() -> QuerySet[StaffLink]:
    """Those to the installation. A study's own are on its Team tab."""
    links = StaffLink.objects.filter(purpose=StaffLink.Purpose.INVITATION, team_invitation=None)
    return links.select_related("made_by").order_by("pk")
