from django.urls import path

from studyplatform.portal.views import seats

urlpatterns = [
    path("seat/<slug:code>/", seats.by_short_code, name="seat_code"),
    path("lab/<slug:token>/", seats.seat, name="seat"),
    path("lab/<slug:token>/state/", seats.seat_state, name="seat_state"),
    path("lab/<slug:token>/<int:sitting_id>/state/", seats.sitting_state, name="sitting_state"),
    path("lab/<slug:token>/<int:sitting_id>/hand-over/", seats.hand_over, name="hand_over"),
]
