"""The arcade: public games for anyone, with no study around them."""

from django.db.models import Max
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from studyplatform.catalog.models import GameVersion
from studyplatform.engine.frames import unpack_frames
from studyplatform.engine.picture import colour_bands, frame_png
from studyplatform.fieldwork import free_play
from studyplatform.play.models import Purpose
from studyplatform.portal.views.notices import notice
from studyplatform.studies import cookies


def _public(name: str) -> GameVersion:
    try:
        return free_play.arcade_games()[name]
    except KeyError:
        raise Http404 from None


@never_cache
def index(request: HttpRequest) -> HttpResponse:
    own = free_play.own_runs(cookies.browser_token(request.COOKIES), Purpose.ARCADE)
    furthest = dict(own.values_list("game_version").annotate(Max("levels_completed")).order_by())
    games = [(version, furthest.get(version.pk)) for version in free_play.arcade_games().values()]
    return render(request, "arcade/index.html", {"games": games})


@never_cache
def game(request: HttpRequest, name: str) -> HttpResponse:
    version, browser = _public(name), cookies.browser_token(request.COOKIES)
    if request.method == "POST":
        if not browser:
            return notice(request, "cookies", status=400)
        free_play.begin(browser, version, Purpose.ARCADE, afresh="afresh" in request.POST)
        return redirect("portal:arcade_play", name)
    context = {
        "version": version,
        "records": free_play.level_records(browser, version),
        "open_run": free_play.open_run(browser, version, Purpose.ARCADE),
    }
    response = render(request, "arcade/game.html", context)
    cookies.keep_browser_token(response, browser)
    cookies.mark_knows_purpose(response)
    return response


@never_cache
def play(request: HttpRequest, name: str) -> HttpResponse:
    version = _public(name)
    if run := free_play.open_run(cookies.browser_token(request.COOKIES), version, Purpose.ARCADE):
        return render(request, "arcade/play.html", {"version": version, "run": run})
    return redirect("portal:arcade_game", name)


@never_cache
def cover(request: HttpRequest, name: str) -> HttpResponse:
    """Seeing a first board is an exposure, so until a game is played its cover is only colours."""
    version = _public(name)
    board = unpack_frames(bytes(version.opening_frames))[-1]
    own = free_play.own_runs(cookies.browser_token(request.COOKIES), Purpose.ARCADE)
    has_played = own.filter(game_name=name).exists()
    picture = frame_png(board if has_played else colour_bands(board))
    return HttpResponse(picture, content_type="image/png")
