"""The two steps that every view with a form shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, QueryDict

from studyplatform.files.sources import as_size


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
