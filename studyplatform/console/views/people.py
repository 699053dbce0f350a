from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse

from studyplatform.console.access import Scope, StaffRequest, in_study
from studyplatform.play.models import Purpose

PAGE_SIZE = 50


@in_study
def participants(request: StaffRequest, scope: Scope) -> HttpResponse:
    found = scope.study.participants.filter(simulated=scope.simulated)
    if search := request.GET.get("q", "").replace("\0", "").strip():
        found = found.filter(Q(pseudonym__icontains=search) | Q(completion_code__icontains=search))
    found = found.select_related("cohort", "person").annotate(
        games=Count("runs", filter=Q(runs__purpose=Purpose.STUDY))
    )
    page = Paginator(found.order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    return scope.render(request, "participants", {"page": page, "search": search})
