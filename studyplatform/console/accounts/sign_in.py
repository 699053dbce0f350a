"""Signing in and out. An account with a second factor gets no session until its code is right."""

import secrets
import time
from datetime import timedelta
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import views as auth_views
from django.core.exceptions import ValidationError
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from studyplatform.accounts import second_factor, sign_in
from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.accounts.sign_in import Caller
from studyplatform.accounts.throttle import Throttled
from studyplatform.console.accounts.forms import CodeForm, SignInForm
from studyplatform.console.forms import next_page, posted
from studyplatform.studies import cookies

_KNOWN_FOR = timedelta(days=365)


def caller_of(request: HttpRequest, username: str) -> Caller:
    known_as = request.get_signed_cookie(_cookie_name(username), "", max_age=_KNOWN_FOR)
    return Caller(address=_address(request), known_as=known_as or "")


def remember_browser(response: HttpResponse, username: str) -> None:
    """The cookie signs nobody in. Its signature covers its name, so it fits one account only."""
    name, path = _cookie_name(username), reverse("console:login")
    cookies.set_signed(response, name, secrets.token_hex(16), max_age=_KNOWN_FOR, path=path)


def _cookie_name(username: str) -> str:
    return "known_" + salted_hmac("known browser", username, algorithm="sha256").hexdigest()[:16]


def _address(request: HttpRequest) -> str:
    """Our own proxy is believed about the last hop. Anyone else could make it up."""
    address: str = request.META.get("REMOTE_ADDR", "")
    try:
        parsed = ip_address(address)
        is_proxy = parsed.is_loopback or any(parsed in each for each in settings.PROXIES)
        if is_proxy and (forwarded := request.headers.get("X-Forwarded-For")):
            parsed = ip_address(forwarded.rpartition(",")[2].strip())
    except ValueError:
        return address
    if isinstance(parsed, IPv6Address):  # one subscriber has a whole /64
        return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
    return str(parsed)


_HALFWAY = "awaiting_code"
_SECONDS_FOR_CODE = 600
_FEW_RECOVERY_CODES = 3


@never_cache
@sensitive_post_parameters()
def password(request: HttpRequest) -> HttpResponse:
    form = SignInForm(posted(request))
    if not form.is_valid():
        return _page(request, "login", form, is_empty=not Staff.objects.exists())
    username = form.cleaned_data["username"]
    try:
        staff = sign_in.check_password(**form.cleaned_data, caller=caller_of(request, username))
    except ValidationError as error:
        return _refused(request, "login", form, error)
    if not staff.has_second_factor:
        return start_session(request, staff, _onward(request))
    auth.logout(request)  # whoever was here before, and any session id that was planted
    until = time.time() + _SECONDS_FOR_CODE
    request.session[_HALFWAY] = [staff.pk, staff.get_session_auth_hash(), until]
    return redirect(reverse("console:login_code", query={"next": _onward(request)}))


@never_cache
@sensitive_post_parameters()
def code(request: HttpRequest) -> HttpResponse:
    staff = _awaiting_code(request)
    if staff is None:
        if request.method == "POST":
            messages.error(request, "That sign-in has lapsed. Please start again.")
        return redirect(reverse("console:login", query={"next": _onward(request)}))
    form = CodeForm(posted(request))
    if not form.is_valid():
        return _page(request, "staff/code", form)
    try:
        sign_in.check_code(staff, form.cleaned_data["code"])
    except ValidationError as error:
        return _refused(request, "staff/code", form, error)
    del request.session[_HALFWAY]
    if second_factor.recovery_codes_left(staff) < _FEW_RECOVERY_CODES:
        messages.error(request, "Your recovery codes are running out. Renew them in your account.")
    return start_session(request, staff, _onward(request))


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    if isinstance(staff := request.user, Staff):
        audit(staff, "sign_out", staff.subject)
    return auth_views.LogoutView.as_view()(request)


def start_session(request: HttpRequest, staff: Staff, onward: str) -> HttpResponse:
    auth.login(request, staff)
    audit(staff, "sign_in", staff.subject, two_factor=staff.has_second_factor)
    response = redirect(onward)
    remember_browser(response, staff.username)
    return response


def _awaiting_code(request: HttpRequest) -> Staff | None:
    pk, session_hash, until = request.session.get(_HALFWAY, [None, "", 0])
    staff = Staff.objects.filter(pk=pk, is_active=True).first()
    is_current = staff and time.time() < until and staff.get_session_auth_hash() == session_hash
    return staff if is_current else None


def _onward(request: HttpRequest) -> str:
    return next_page(request, reverse("console:studies"))


def _page(request: HttpRequest, name: str, form: Form, **more: Any) -> HttpResponse:
    return render(request, f"console/{name}.html", {"form": form, "next": _onward(request)} | more)


def _refused(request: HttpRequest, name: str, form: Form, error: ValidationError) -> HttpResponse:
    form.add_error(None, error)
    response = _page(request, name, form)
    if isinstance(error, Throttled):
        response.status_code = 429
        response["Retry-After"] = error.seconds
    return response
