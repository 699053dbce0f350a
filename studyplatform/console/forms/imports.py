from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError

from studyplatform.analysis.imports.level_counts import MAX_SEED
from studyplatform.analysis.imports.uploads import MAX_UPLOAD_BYTES
from studyplatform.intake.sources import as_size
from studyplatform.studies.models import Study

_TOO_LARGE = (
    f"These files take more than {as_size(MAX_UPLOAD_BYTES)}. Zip them, as recordings pack very "
    "well, or use the import_runs command."
)
_MAX_FILES = settings.DATA_UPLOAD_MAX_NUMBER_FILES


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        files = [clean_one(each, initial) for each in data or [None]]
        if sum(file.size for file in files) > MAX_UPLOAD_BYTES:
            raise ValidationError(_TOO_LARGE)
        return files


class UploadForm(forms.Form):
    uploaded = _FilesField(
        label="Files",
        allow_empty_file=True,  # the preview names it
        help_text=f"Up to {_MAX_FILES} files and {as_size(MAX_UPLOAD_BYTES)}. Zip a folder.",
        error_messages={"required": "Choose at least one file."},
        widget=_FilesInput(
            {
                "data-max-files": _MAX_FILES,
                "data-too-many": f"That is more than {_MAX_FILES} files. Put them in a zip.",
                "data-max-bytes": MAX_UPLOAD_BYTES,
                "data-too-large": _TOO_LARGE,
            }
        ),
    )
    seed = forms.IntegerField(
        min_value=0,
        max_value=MAX_SEED,
        required=False,
        widget=forms.NumberInput({"placeholder": 0}),
        help_text="For files that name none. Runs on different seeds are never pooled.",
    )

    def clean_seed(self) -> int:
        return self.cleaned_data["seed"] or 0


class NewStudyUploadForm(UploadForm):
    title = forms.CharField(max_length=Study._meta.get_field("title").max_length)
    slug = forms.SlugField(
        max_length=Study._meta.get_field("slug").max_length,
        help_text="Its name in addresses and commands: letters, digits and hyphens.",
    )
    field_order = ["title", "slug"]

    def clean_slug(self) -> str:
        slug: str = self.cleaned_data["slug"]
        if Study.objects.filter(slug=slug).exists():
            raise ValidationError(
                f"There is already a study {slug!r}. To add to it, use Imports in its Results tab."
            )
        return slug
