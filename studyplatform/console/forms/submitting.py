"""The two steps that every view with a form shares."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, QueryDict


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to: nothing, unless it was sent."""
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Shows a service's refusal on the form, with all that was typed."""
    try:
        yield
    except ValidationError as error:
        form.add_error(None, error)
