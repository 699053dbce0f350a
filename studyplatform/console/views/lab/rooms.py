"""The seat board, and the cards that lead to the seats."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from studyplatform.console.access import Scope, StaffRequest, for_proctors, site_url
from studyplatform.console.forms.lab import NoteForm, ReleaseForm, RosterIdForm, SeatForm
from studyplatform.console.views.lab.frame import cleaned, for_room, live_page, pay_of
from studyplatform.fieldwork import admission, quotas
from studyplatform.fieldwork.lab import board, proctoring
from studyplatform.fieldwork.lab.queries import is_room_paused, short_code
from studyplatform.studies.models import Cohort
from studyplatform.studies.queries import rooms_for

_RECENT_PEOPLE = 12
_NOTES_PER_PAGE = 20
_LOCAL_HOSTS = ("localhost", "127.0.0.1", "[::1]")


@for_proctors
def rooms(request: StaffRequest, scope: Scope) -> HttpResponse:
    in_use = Q(seats__sittings__ended_at__isnull=True)
    own = rooms_for(request.user, scope.study).annotate(
        seat_count=Count("seats", distinct=True),
        seated=Count("seats__sittings", filter=in_use, distinct=True)
        + Count("seats", filter=Q(seats__reservation__reading_since__isnull=False), distinct=True),
    )
    if len(own) == 1:
        return redirect("console:room", scope.study.slug, own[0].pk)
    return scope.render(request, "lab/rooms", {"rooms": own})


@for_room
def room(request: StaffRequest, scope: Scope, room: Cohort) -> HttpResponse:
    action = request.POST.get("action")
    note = NoteForm(request.POST if action == "note" else None)
    problems = []
    try:
        match action:
            case "pause" | "resume":
                proctoring.set_room_paused(room, action == "pause", actor=request.user)
            case "expect":
                seat = cleaned(SeatForm(room.seats.all(), request.POST))["seat"]
                roster_id = cleaned(RosterIdForm(request.POST))["roster_id"]
                proctoring.expect(seat, roster_id, actor=request.user)
            case "release":
                proctoring.release(
                    **cleaned(ReleaseForm(room.seats.all(), request.POST)), actor=request.user
                )
            case "note" if note.is_valid():
                proctoring.note_on_room(room, note.cleaned_data["text"], actor=request.user)
    except ValidationError as error:
        problems = error.messages
    if action and not (problems or note.errors):
        return redirect(request.path)

    places, left = board.places_in(room), board.recently_left(room, _RECENT_PEOPLE)
    seated = [place.sitter.sitting for place in places if place.sitter]
    pay = pay_of(scope, [*seated, *left])
    context = {
        "room": room,
        "is_paused": is_room_paused(room.pk),
        "shut": _why_shut(room),
        "places": [(each, each.sitter and pay.get(each.sitter.participant.pk)) for each in places],
        "seated": sum(place.state not in ("free", "expected") for place in places),
        "taken": quotas.seats_taken(room),
        "left": [(sitting, pay.get(sitting.participant_id)) for sitting in left],
        "page": Paginator(board.notes_in(room), _NOTES_PER_PAGE).get_page(request.GET.get("page")),
        "note": note,
        "problems": problems,
        "has_other_rooms": rooms_for(request.user, scope.study).count() > 1,
    }
    return live_page(request, scope, "room", context)


@for_room
def cards(request: StaffRequest, scope: Scope, room: Cohort) -> HttpResponse:
    if request.method == "POST":
        try:
            seat = cleaned(SeatForm(room.seats.all(), request.POST))["seat"]
            proctoring.replace_card(seat, actor=request.user)
            messages.success(request, f"Seat {seat.number} has a new card. Print it again.")
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
        return redirect(request.path)
    site = site_url(request)
    links = [
        (seat, site + reverse("portal:seat_code", args=[short_code(seat)]).rstrip("/"))
        for seat in room.seats.all()
    ]
    is_local = site.partition("://")[2].startswith(_LOCAL_HOSTS)
    return scope.render(request, "lab/cards", {"room": room, "links": links, "is_local": is_local})


def _why_shut(room: Cohort) -> str | None:
    try:
        admission.require_room(room)
    except admission.TurnedAway as refusal:
        return refusal.notice
    return None
