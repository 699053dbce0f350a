from django.urls import path

from studyplatform.console.views.lab import rooms, sittings

in_a_study = [
    path("rooms/", rooms.rooms, name="rooms"),
    path("rooms/<int:room_id>/", rooms.room, name="room"),
    path("rooms/<int:room_id>/cards/", rooms.cards, name="seat_cards"),
    path("rooms/<int:room_id>/sittings/<int:sitting_id>/", sittings.sitting, name="sitting"),
]
