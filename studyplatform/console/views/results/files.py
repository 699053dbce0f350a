from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from studyplatform.accounts.services import audit
from studyplatform.analysis.charts.kinds import CHARTS
from studyplatform.analysis.results.study import NotInResults
from studyplatform.console.access import Scope, StaffRequest, for_researchers
from studyplatform.console.views.results.reading import Reading


@for_researchers
def chart_file(request: StaffRequest, scope: Scope, name: str) -> HttpResponse:
    if name not in CHARTS:
        raise Http404
    reading = Reading(request, scope)
    if problems := reading.form.problems:
        return _refusal(" ".join(problems), 400)
    try:
        chart = CHARTS[name](reading.results, reading.choices)
    except NotInResults as error:
        return _refusal(str(error), 404)
    audit(request.user, "download", f"study:{scope.study}", chart=name, simulated=scope.simulated)
    return HttpResponse(
        chart.document(reading.results),
        content_type="image/svg+xml",
        headers={
            "Content-Disposition": content_disposition_header(
                True, chart.file_name(reading.results)
            )
        },
    )


def _refusal(reason: str, status: int) -> HttpResponse:
    return HttpResponse(reason, content_type="text/plain; charset=utf-8", status=status)
