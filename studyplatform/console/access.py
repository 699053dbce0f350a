"""Who may open a staff page, and what every page of a study needs."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate

from django.contrib.auth.decorators import user_passes_test
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from studyplatform.accounts.models import Staff
from studyplatform.studies.models import Study
from studyplatform.studies.queries import studies_for

type View = Callable[..., HttpResponseBase]


class StaffRequest(HttpRequest):
    user: Staff


def for_staff(view: View) -> View:
    return never_cache(user_passes_test(lambda user: getattr(user, "is_staff", False))(view))


@dataclass(frozen=True)
class Scope:
    """A study, and which of its two populations is being looked at. They are never mixed."""

    study: Study
    simulated: bool
    has_simulated: bool

    @property
    def data(self) -> str:
        return "simulated" if self.simulated else "real"

    @property
    def query(self) -> str:
        return f"?data={self.data}" if self.has_simulated else ""

    def url(self, name: str) -> str:
        return reverse(f"console:{name}", args=[self.study.slug]) + self.query

    def render(self, request: HttpRequest, page: str, context: dict[str, Any]) -> HttpResponse:
        return render(
            request, f"console/{page}.html", {"scope": self, "study": self.study} | context
        )


def in_study[**P](view: Callable[Concatenate[StaffRequest, Scope, P], HttpResponseBase]) -> View:
    @for_staff
    @functools.wraps(view)
    def wrapper(
        request: StaffRequest, slug: str, *args: P.args, **kwargs: P.kwargs
    ) -> HttpResponseBase:
        study = get_object_or_404(studies_for(request.user), slug=slug)
        has_simulated = study.participants.filter(simulated=True).exists()
        default = "simulated" if has_simulated and _is_only_simulated(study) else "real"
        simulated = request.GET.get("data", default) == "simulated"
        return view(request, Scope(study, simulated, has_simulated or simulated), *args, **kwargs)

    return wrapper


def _is_only_simulated(study: Study) -> bool:
    return not any(
        rows.filter(simulated=False).exists() for rows in (study.participants, study.runs)
    )
