from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from studyplatform.console.access import Scope
from studyplatform.console.forms import FilesField
from studyplatform.datasets.exports.credits import (
    Credits,
    clean_licence,
    clean_line,
    clean_url,
    institution_of,
)
from studyplatform.datasets.exports.extract import Extract
from studyplatform.datasets.imports.level_counts import MAX_SEED
from studyplatform.datasets.imports.uploads import MAX_UPLOAD_BYTES
from studyplatform.scoring.baselines import Rule
from studyplatform.studies.models import Study

_AUDIENCES = [
    ("team", "The research team: everyone who has not withdrawn, with free text and exact times"),
    ("public", "The public: only those who allowed it, with no free text or dates"),
]


class ExportForm(forms.Form):
    audience = forms.ChoiceField(
        label="Who is it for?", choices=_AUDIENCES, initial="team", widget=forms.RadioSelect
    )
    include_imported = forms.BooleanField(
        label="Publish the imported runs too",
        required=False,
        help_text="No permission is on record for them. Tick this only if you have the right.",
    )
    recordings = forms.BooleanField(
        label="Include recordings",
        required=False,
        initial=True,
        help_text="Every frame of every run. Unzipped, they take about 10 KB per frame.",
    )
    rule = forms.TypedChoiceField(
        label="Baseline rule",
        choices=[(rule.value, rule.label.capitalize()) for rule in Rule],
        coerce=Rule,
        initial=Rule.UPPER_MEDIAN.value,
    )
    licence = forms.CharField(
        required=False,
        widget=forms.TextInput({"list": "licences", "placeholder": "None is granted"}),
        help_text="An SPDX id such as CC-BY-4.0, or an address.",
    )
    creator = forms.CharField(required=False, help_text="Whom to credit.")
    url = forms.CharField(label="Address", required=False, help_text="Where it will be published.")

    def __init__(self, data: QueryDict | None, scope: Scope) -> None:
        super().__init__(data)
        self._scope = scope
        self.fields["creator"].widget.attrs["placeholder"] = institution_of(scope.study)
        if not Extract(scope.study, scope.simulated).imported_runs().exists():
            del self.fields["include_imported"]

    def clean_licence(self) -> str:
        return clean_licence(self.cleaned_data["licence"])

    def clean_creator(self) -> str:
        return clean_line(self.cleaned_data["creator"])

    def clean_url(self) -> str:
        return clean_url(self.cleaned_data["url"])

    @property
    def extract(self) -> Extract:
        chosen = self.cleaned_data
        public = chosen["audience"] == "public"
        return Extract(
            self._scope.study,
            simulated=self._scope.simulated,
            public=public,
            rule=chosen["rule"],
            include_imported=public and chosen.get("include_imported", False),
        )

    @property
    def credit(self) -> Credits:
        return Credits(*(self.cleaned_data[name] for name in ("licence", "creator", "url")))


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
