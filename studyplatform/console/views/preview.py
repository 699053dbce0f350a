"""Staff try a game in the participants' own player. It counts for nothing but an exposure."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from studyplatform.catalog.queries import game_versions
from studyplatform.console.access import StaffRequest, for_designers
from studyplatform.fieldwork import free_play, previews
from studyplatform.play.models import Purpose
from studyplatform.studies import cookies


@for_designers
def preview(request: StaffRequest, identifier: str) -> HttpResponse:
    version = get_object_or_404(game_versions(), identifier=identifier)
    browser = cookies.browser_token(request.COOKIES) or cookies.new_browser_token()
    if request.method == "POST":
        previews.start_game_preview(browser, version, actor=request.user)
        response = redirect("console:preview_game", identifier)
        cookies.keep_browser_token(response, browser)
        cookies.mark_knows_purpose(response)
        return response
    if run := free_play.open_run(browser, version, Purpose.PREVIEW):
        return render(request, "console/preview.html", {"version": version, "run": run})
    return redirect("console:game", identifier)
