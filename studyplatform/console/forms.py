"""What the views with forms share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, QueryDict
from django.utils.http import url_has_allowed_host_and_scheme

from studyplatform.files.sources import as_size


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to: nothing, unless it was sent."""
    return request.POST if request.method == "POST" else None


def next_page(request: HttpRequest, otherwise: str) -> str:
    """Where the form or the link asks to go on to, if that is one of our pages."""
    wanted = request.POST.get("next") or request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    return wanted if is_ours and wanted.isprintable() else otherwise


@contextmanager
def refusals_on(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """Shows a service's refusal on the form, with all that was typed."""
    try:
        yield
    except ValidationError as error:
        form.add_error(field, error.messages if field else error)


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    """For a button with no form to show it on: the next page says why it was refused."""
    try:
        yield
    except ValidationError as error:
        messages.error(request, error.messages[0])


_MAX_FILES = settings.DATA_UPLOAD_MAX_NUMBER_FILES


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    """Several files. With `file-limits.js` on the page, too many are refused before sending."""

    def __init__(self, *, max_bytes: int, if_larger: str) -> None:
        self.max_bytes = max_bytes
        self._too_large = f"These files take more than {as_size(max_bytes)}. {if_larger}"
        limits = {
            "data-max-files": _MAX_FILES,
            "data-too-many": f"That is more than {_MAX_FILES} files. Put them in a zip.",
            "data-max-bytes": max_bytes,
            "data-too-large": self._too_large,
        }
        super().__init__(
            label="Files",
            allow_empty_file=True,  # its reader names it
            help_text=f"Up to {_MAX_FILES} files and {as_size(max_bytes)}. Zip a folder.",
            error_messages={"required": "Choose at least one file."},
            widget=_FilesInput(limits),
        )

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        files = [clean_one(each, initial) for each in data or [None]]
        if sum(file.size for file in files) > self.max_bytes:
            raise ValidationError(self._too_large)
        return files
