from django.urls import path

from studyplatform.portal.lab.pages import only_while_seated
from studyplatform.portal.urls import rights
from studyplatform.portal.views import seats

urlpatterns = [
    path("seat/<slug:code>/", seats.by_short_code, name="seat_code"),
    path("lab/<slug:token>/", seats.seat, name="seat"),
    path("lab/<slug:token>/state/", seats.seat_state, name="seat_state"),
    path("lab/<slug:token>/<int:sitting_id>/state/", seats.sitting_state, name="sitting_state"),
    path("lab/<slug:token>/<int:sitting_id>/hand-over/", seats.hand_over, name="hand_over"),
    # These answer in place of the private link's own routes, so they must be listed first.
    *(path(str(route.pattern), only_while_seated(route.callback)) for route in rights.urlpatterns),
]
