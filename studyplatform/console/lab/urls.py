from django.urls import path

from studyplatform.console.lab import views

in_a_study = [
    path("rooms/", views.rooms, name="rooms"),
    path("rooms/<int:room_id>/", views.room, name="room"),
    path("rooms/<int:room_id>/cards/", views.cards, name="seat_cards"),
    path("rooms/<int:room_id>/sittings/<int:sitting_id>/", views.sitting, name="sitting"),
]
