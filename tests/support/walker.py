"""Sends a request as someone, notes what it wrote, and undoes it."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from http.cookies import SimpleCookie

from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver

from tests.support.staff import body_of, client_of

_WRITE = re.compile(r'(?:INSERT(?: OR IGNORE)? INTO|UPDATE|DELETE FROM) "(\w+)"')
_AUDIT_LOG = "accounts_auditentry"


def routes_in(patterns, inherited=()):
    """Each route's name and the names of its parameters."""
    for entry in patterns:
        parameters = (*inherited, *entry.pattern.converters)
        if isinstance(entry, URLResolver):
            yield from routes_in(entry.url_patterns, parameters)
        else:
            yield entry.name, parameters


@contextmanager
def tables_written():
    written = set()

    def note_writes(execute, sql, parameters, many, context):
        result = execute(sql, parameters, many, context)
        if (table := _WRITE.match(sql)) and (sql[0] == "I" or context["cursor"].rowcount):
            written.add(table[1])
        return result

    with connection.execute_wrapper(note_writes):
        yield written


@dataclass(frozen=True)
class Outcome:
    status: int
    location: str
    text: str  # with the headers, and with the staff page that it redirects to
    is_download: bool
    is_audited: bool
    changed: set[str]  # tables, apart from the audit log and sessions

    @property
    def asks_to_sign_in(self):
        return self.location.startswith("/staff/login/?next=")


class Walker:
    def __init__(self, staff):
        self._client = Client(raise_request_exception=False)
        self._sessions = {who: client_of(each).session.session_key for who, each in staff.items()}

    def send(self, who, address, form=None):
        client = self._client
        client.cookies = SimpleCookie({"sessionid": self._sessions.get(who, "")})

        with transaction.atomic(), tables_written() as written:
            response = client.get(address) if form is None else client.post(address, form)
            text, location = _text_of(response), response.get("Location", "")
            is_audited, changed = _AUDIT_LOG in written, written - {_AUDIT_LOG, "django_session"}
            if location.startswith("/staff/") and not location.startswith("/staff/login/"):
                text += _text_of(client.get(location, follow=True))
            transaction.set_rollback(True)
        is_download = "Content-Disposition" in response
        return Outcome(response.status_code, location, text, is_download, is_audited, changed)


def _text_of(response):
    return f"{response.headers}\n{body_of(response).decode(errors='replace')}"
