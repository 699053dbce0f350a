"""The 403 and 404 pages. Staff are told why, and where they can go. Others get the plain ones."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views import defaults

from studyplatform.accounts.models import Staff
from studyplatform.console.navigation import tabs_of
from studyplatform.studies.models import Role
from studyplatform.studies.queries import members_of, role_of, studies_for


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    if (staff := _staff_on_staff_site(request)) is None:
        return defaults.permission_denied(request, exception)
    context: dict[str, object] = {"cause": str(exception)}
    slug = request.resolver_match.kwargs.get("slug") if request.resolver_match else None
    study = studies_for(staff).filter(slug=slug).first()
    if study and (role := role_of(staff, study)):
        context |= {
            "study": study,
            "role": role,
            "places": tabs_of(request, study, role),
            "admins": members_of(study).filter(role=Role.ADMIN, staff__is_active=True),
        }
    return render(request, "console/staff/forbidden.html", context, status=403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _staff_on_staff_site(request) is None:
        return defaults.page_not_found(request, exception)
    return render(request, "console/staff/not_found.html", status=404)


def _staff_on_staff_site(request: HttpRequest) -> Staff | None:
    if not request.path.startswith(reverse("console:studies")):
        return None
    user = getattr(request, "user", None)  # a refusal can come before it is known
    return user if isinstance(user, Staff) and user.is_staff else None
