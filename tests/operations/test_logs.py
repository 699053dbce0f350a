from django.db import connection
from django.test import Client


def test_a_failure_behind_a_private_link_logs_the_route_and_not_the_link(db, caplog):
    def failing(*query):
        raise RuntimeError("the disk is on fire")

    with connection.execute_wrapper(failing):
        response = Client(raise_request_exception=False).get("/join/privatetoken/")
    assert response.status_code == 500
    assert "A request to /join/<" in caplog.text
    assert "the disk is on fire" in caplog.text
    assert "privatetoken" not in caplog.text
