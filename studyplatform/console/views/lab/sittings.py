"""One person at one seat, and what a proctor can do for them."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from studyplatform.console.access import Scope, StaffRequest
from studyplatform.console.forms.lab import NoteForm, RosterIdForm, SeatForm
from studyplatform.console.views.lab.frame import cleaned, for_room, live_page, pay_of
from studyplatform.fieldwork.lab import board, proctoring
from studyplatform.fieldwork.lab.queries import free_seats, open_sittings
from studyplatform.fieldwork.models import Sitting
from studyplatform.play.models import ProblemReport
from studyplatform.studies.models import Cohort, Person, Seat


@for_room
def sitting(request: StaffRequest, scope: Scope, room: Cohort, sitting_id: int) -> HttpResponse:
    in_room = Sitting.objects.select_related("seat__room", "participant").filter(seat__room=room)
    found = get_object_or_404(in_room, pk=sitting_id)
    action = request.POST.get("action")
    note = NoteForm(request.POST if action == "note" else None)
    problems = []
    if action == "note" and note.is_valid():
        proctoring.note_on_person(found, note.cleaned_data["text"], actor=request.user)
        return redirect(request.path)
    if action and action != "note":
        try:
            _act(request, found, action)
            return redirect(f"{scope.url('room', room.pk)}#seat-{found.seat.number}")
        except ValidationError as error:
            problems = error.messages

    participant = found.participant
    current = board.sitters(room, open_sittings().filter(participant=participant))
    context = {
        "room": room,
        "sitting": found,
        "sitter": current[0] if current else None,
        "has_roster_id": participant.person.basis == Person.Basis.ROSTER_ID,
        "seats": _seats_open_to(found),
        "pay": pay_of(scope, [found]).get(participant.pk),
        "reports": ProblemReport.objects.filter(run__participant=participant)
        .select_related("run")
        .order_by("-pk"),
        "notes": participant.incidents.select_related("author").order_by("-pk"),
        "note": note,
        "problems": problems,
    }
    return live_page(request, scope, "sitting", context)


def _act(request: StaffRequest, sitting: Sitting, action: str) -> None:
    match action:
        case "pause" | "resume":
            proctoring.set_seat_paused(sitting, action == "pause", actor=request.user)
        case "move":
            seat = cleaned(SeatForm(_seats_open_to(sitting), request.POST))["seat"]
            proctoring.move(sitting, seat, actor=request.user)
        case "seat_again":
            seat = cleaned(SeatForm(_seats_open_to(sitting), request.POST))["seat"]
            proctoring.seat_again(sitting, seat, actor=request.user)
        case "end" if (reason := request.POST.get("reason")) in ("left", "removed"):
            proctoring.end_session(sitting, has_left=reason == "left", actor=request.user)
        case "end":
            raise ValidationError("Say why the session ends.")
        case "correct_id" | "remove_id":
            is_given = action == "correct_id"
            roster_id = cleaned(RosterIdForm(request.POST))["roster_id"] if is_given else ""
            changed = proctoring.correct_id(sitting, roster_id, actor=request.user)
            told = "The roster id of {} is changed." if changed else "That is what {} had already."
            messages.success(request, told.format(sitting.participant))
        case "clear":
            proctoring.clear_seat(sitting, actor=request.user)
        case _:
            raise ValidationError("There is no such action.")


def _seats_open_to(sitting: Sitting) -> QuerySet[Seat]:
    seats = sitting.seat.room.seats
    is_theirs = Q(pk__in=open_sittings().filter(pk=sitting.pk).values("seat"))
    return seats.filter(is_theirs | Q(pk__in=free_seats(sitting.seat.room)))
