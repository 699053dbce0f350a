from django.db.models import Count, Q
from django.http import HttpResponse

from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.listing import search_and_page
from studyplatform.play.models import Purpose


@for_researchers
def participants(request: StaffRequest, scope: Scope) -> HttpResponse:
    found = scope.study.participants.filter(simulated=scope.simulated)
    found = found.select_related("cohort", "person").annotate(
        games=Count("runs", filter=Q(runs__purpose=Purpose.STUDY))
    )
    context = search_and_page(request, found, "pseudonym", "completion_code")
    return scope.render(request, "participants", context)
