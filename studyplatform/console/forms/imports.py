from django import forms
from django.core.exceptions import ValidationError

from studyplatform.analysis.imports.level_counts import MAX_SEED
from studyplatform.analysis.imports.uploads import MAX_UPLOAD_BYTES
from studyplatform.console.forms.files import FilesField
from studyplatform.studies.models import Study


class UploadForm(forms.Form):
    uploaded = FilesField(
        max_bytes=MAX_UPLOAD_BYTES,
        if_larger="Zip them, as recordings pack very well, or use the import_runs command.",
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
