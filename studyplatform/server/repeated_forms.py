"""A form that is sent twice takes effect once, and the repeat gets the first one's answer.

Django masks the CSRF token afresh for every page, so the same fields with the same token are
the same form of the same page: a double click, a reload, or a retry after a lost answer.
"""

import base64
import hashlib
import logging
import time
import zlib
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import orjson
from cryptography.fernet import Fernet
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.decorators import sync_only_middleware
from django.utils.http import url_has_allowed_host_and_scheme

from studyplatform.server.models import SentForm
from studyplatform.studies import cookies

ANSWER_KEPT_FOR = timedelta(minutes=15)
REMEMBERED_FOR = timedelta(days=30)
PRESUMED_LOST_AFTER = timedelta(seconds=30)  # the process that took the first one has died

logger = logging.getLogger(__name__)

type _Handler = Callable[[HttpRequest], HttpResponseBase]


@sync_only_middleware
def answer_repeats(get_response: _Handler) -> _Handler:
    """List it above the middleware that sets cookies, since a repeat must get those too."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        # A script may send the cookie's own value, which is the same for every form.
        no_page = (None, request.COOKIES.get(settings.CSRF_COOKIE_NAME))
        if request.method != "POST" or request.POST.get("csrfmiddlewaretoken") in no_page:
            return get_response(request)
        form = _Form(request)
        if earlier := _wait_for_turn(form.fingerprint):
            return form.open(earlier) or _already_sent(request)
        writes = _WriteWatcher()
        with connection.execute_wrapper(writes):
            response = get_response(request)
        try:
            row = SentForm.objects.filter(fingerprint=form.fingerprint)
            if writes.seen and (page := _as_page(response)):
                row.update(answer=form.seal(page))
            else:  # a refusal, a search or a download, which is right to do again
                row.delete()
        except DatabaseError:
            logger.warning("A form’s answer could not be kept.", exc_info=True)
        return response

    return middleware


def forget_old_forms() -> None:
    now = timezone.now()
    SentForm.objects.filter(at__lt=now - REMEMBERED_FOR).delete()
    SentForm.objects.filter(at__lt=now - ANSWER_KEPT_FOR, answer__gt="").update(answer="")


def _wait_for_turn(fingerprint: str) -> SentForm | None:
    """The record of an earlier sending that took effect, or None once this one may go ahead."""
    while True:
        row, is_new = SentForm.objects.get_or_create(fingerprint=fingerprint)
        if is_new:
            return None
        if row.answer is not None:
            return row
        if row.at < timezone.now() - PRESUMED_LOST_AFTER:
            SentForm.objects.filter(pk=row.pk, at=row.at, answer=None).delete()
        else:
            time.sleep(0.1)


class _Form:
    """An answer can hold an API key or a pay code, so it is encrypted with the form itself.

    The server keeps only a one-way fingerprint of that, and so cannot read what it has stored.
    """

    def __init__(self, request: HttpRequest) -> None:
        self._cookies = request.COOKIES
        contents = hashlib.sha256(ascii([request.get_full_path(), *request.POST.lists()]).encode())
        for _, files in request.FILES.lists():
            for file in files:
                contents.update(ascii(file.name).encode())
                for chunk in file.chunks():
                    contents.update(chunk)
                file.seek(0)
        key = salted_hmac("sent form", contents.digest(), algorithm="sha256").digest()
        self._cipher = Fernet(base64.urlsafe_b64encode(key))
        self.fingerprint = hashlib.sha256(key).hexdigest()

    def seal(self, response: HttpResponse) -> str:
        set_now = {name: each.value for name, each in response.cookies.items()}
        answer = {
            "status": response.status_code,
            "headers": dict(response.headers),
            "cookies": [each.OutputString() for each in response.cookies.values()],
            "content": response.content.hex(),
            "senders": [_sender(self._cookies), _sender(self._cookies | set_now)],
        }
        return self._cipher.encrypt(zlib.compress(orjson.dumps(answer))).decode()

    def open(self, row: SentForm) -> HttpResponse | None:
        """Not for whoever comes next at this computer, after a sign-out or a handover."""
        if not row.answer or row.at < timezone.now() - ANSWER_KEPT_FOR:
            return None
        answer = orjson.loads(zlib.decompress(self._cipher.decrypt(row.answer)))
        if _sender(self._cookies) not in answer["senders"]:
            return None
        onward = answer["headers"].get("Location")
        same = {"status": answer["status"], "headers": answer["headers"]}
        content = bytes.fromhex(answer["content"])
        response = HttpResponseRedirect(onward, **same) if onward else HttpResponse(content, **same)
        for cookie in answer["cookies"]:
            response.cookies.load(cookie)
        return response


def _sender(jar: dict[str, str]) -> list[str]:
    names = (settings.CSRF_COOKIE_NAME, settings.SESSION_COOKIE_NAME)
    return [cookies.browser_token(jar), *(jar.get(name, "") for name in names)]


class _WriteWatcher:
    seen = False

    def __call__(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        self.seen = self.seen or sql.startswith(("INSERT", "UPDATE", "DELETE"))
        return execute(sql, *arguments)


def _as_page(response: HttpResponseBase) -> HttpResponse | None:
    is_page = response.status_code < 400 and "Content-Disposition" not in response
    return response if is_page and isinstance(response, HttpResponse) else None


def _already_sent(request: HttpRequest) -> HttpResponse:
    came_from = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(came_from, request.get_host())
    context = {"onward": came_from if is_ours else request.get_full_path()}
    return render(request, "already_sent.html", context, status=409)
