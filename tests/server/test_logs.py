import json
import logging

import pytest
from django.db import connection
from django.test import Client

from studyplatform.server.logs import JsonFormatter, TextFormatter
from studyplatform.studies.codes import new_pseudonym, new_token
from tests.support.factories import browser_token


def test_a_failure_behind_a_private_link_logs_the_route_and_not_the_link(db, caplog):
    def failing(*query):
        raise RuntimeError("the disk is on fire")

    with connection.execute_wrapper(failing):
        response = Client(raise_request_exception=False).get("/join/privatetoken/")
    assert response.status_code == 500
    assert "A request to /join/<" in caplog.text
    assert "the disk is on fire" in caplog.text
    assert "privatetoken" not in caplog.text


def failure(text):
    error = RuntimeError(text)
    details = (RuntimeError, error, None)
    return logging.LogRecord("jobs", logging.ERROR, "", 0, "Run %s: %s", (7, text), details)


@pytest.mark.parametrize("formatter", [TextFormatter(), JsonFormatter()])
def test_what_an_exception_quotes_is_hidden(formatter):
    private = [new_token(), new_pseudonym(), browser_token(), f"sp_{'0a' * 20}", "5f" * 12]
    private += ["someone@example.org", "192.0.2.7"]
    text = f"{' '.join(private)} redis://:hunter2@cache/0\nDETAIL:  Key (external_id)=(S-17) exists"
    written = formatter.format(failure(text))
    assert [each for each in (*private, "hunter2", "S-17") if each in written] == []
    assert "Run 7" in written
    assert "RuntimeError" in written


def test_a_structured_record_is_one_line():
    written = JsonFormatter().format(failure("two\nlines"))
    assert "\n" not in written
    line = json.loads(written)
    assert (line["level"], line["message"]) == ("ERROR", "Run 7: two\nlines")
    assert line["exception"] == "RuntimeError: two\nlines"
