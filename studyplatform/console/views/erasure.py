from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from studyplatform.analysis.releases.queries import releases_holding
from studyplatform.console.access import Scope, StaffRequest, for_admins
from studyplatform.fieldwork import erasure
from studyplatform.fieldwork.payment.accounts import accounts_of


@for_admins
def erase(request: StaffRequest, scope: Scope, pseudonym: str) -> HttpResponse:
    participant = get_object_or_404(scope.study.participants, pseudonym=pseudonym)
    typed = request.POST.get("pseudonym", "").strip()
    releases = list(releases_holding(participant))
    if typed == pseudonym:
        payee = erasure.erase(participant, actor=request.user)
        kept = f" Their payment record remains, under the code {payee.code}." if payee else ""
        held = ", ".join(f"“{release}”" for release in releases)
        frozen = f" These releases held them, and keep their figures: {held}." if held else ""
        messages.success(request, f"The participant’s data is erased.{kept}{frozen}")
        return redirect(scope.url("participants"))
    context = {
        "participant": participant,
        "releases": releases,
        "typed": typed,
        "mistyped": request.method == "POST",
        "owed": [account for account in accounts_of(participant) if account.unpaid],
    }
    return scope.render(request, "erase", context)
