import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from studyplatform.console.forms import FilesField
from studyplatform.files import BadFile
from studyplatform.kinds.tasks import submissions
from studyplatform.kinds.tasks.files import LIMITS


class TaskUploadForm(forms.Form):
    name = forms.SlugField(
        label="Set",
        max_length=60,
        help_text="Such as arc-agi-1-evaluation. A name that exists adds to that set.",
        error_messages={"invalid": "Use the letters a to z, digits, hyphens and underscores."},
    )
    uploaded = FilesField(
        max_bytes=LIMITS.file_bytes, if_larger="Zip them, or use the add_tasks command."
    )
    held_out = forms.BooleanField(
        label="Held out", required=False, help_text="The set’s tasks are not to be published."
    )

    @contextmanager
    def saved_files(self) -> Iterator[list[Path]]:
        """Each in a folder of its own, since a file's name is its task's id and two may clash."""
        with tempfile.TemporaryDirectory() as scratch:
            paths = []
            for upload in self.cleaned_data["uploaded"]:
                path = Path(tempfile.mkdtemp(dir=scratch), upload.name)
                try:
                    with path.open("wb") as copy:
                        shutil.copyfileobj(upload, copy)
                except OSError as error:
                    cause = f"{upload.name} cannot be saved: {error.strerror}."
                    raise ValidationError(cause) from None
                paths.append(path)
            yield paths


class SubmissionForm(forms.Form):
    submission = forms.FileField(
        help_text="JSON that maps each task’s id to a list, with an entry for each test input: "
        '{"attempt_1": GRID, "attempt_2": GRID}. The file is not kept.',
        widget=forms.FileInput({"accept": ".json,application/json"}),
    )
    attempts = forms.IntegerField(
        label="Attempts for each test input",
        min_value=1,
        max_value=submissions.MOST_ATTEMPTS,
        initial=submissions.DEFAULT_ATTEMPTS,
    )

    def clean_submission(self) -> dict[str, Any]:
        file = self.cleaned_data["submission"]
        try:
            return submissions.read_submission(file, file.name)
        except BadFile as error:
            raise forms.ValidationError(str(error)) from None
