from itertools import count
from typing import Any

from django import forms
from django.db.models.functions import Lower
from django.utils.text import slugify

from studyplatform.accounts.models import Staff
from studyplatform.studies.drafts import working_spec
from studyplatform.studies.files.reader import StudyFile
from studyplatform.studies.models import Role, Study
from studyplatform.studies.protocol_templates import TEMPLATES
from studyplatform.studies.queries import studies_for
from studyplatform.studies.spec.protocol import ProtocolSpec

_COPY = "copy"


class TitleForm(forms.Form):
    title = forms.CharField(max_length=200, help_text="For staff. Participants never see it.")


class NewStudyForm(TitleForm):
    slug = forms.SlugField(
        label="Short name",
        max_length=60,
        required=False,
        help_text="For addresses and commands. Leave it empty to have it made from the title.",
    )
    template = forms.ChoiceField(
        choices=[(name, name) for name in (*TEMPLATES, _COPY)], initial=next(iter(TEMPLATES))
    )
    original = forms.ModelChoiceField(
        Study.objects.none(), label="Study to copy", required=False, empty_label="Choose a study"
    )

    def __init__(self, data: Any, staff: Staff) -> None:
        super().__init__(data)
        own = studies_for(staff).order_by("-created_at")
        if not staff.is_superuser:
            own = own.filter(pk__in=staff.memberships.filter(role=Role.ADMIN).values("study"))
        field = self.fields["original"]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = own
        self.can_copy = own.exists()

    def clean_slug(self) -> str:
        if slug := self.cleaned_data["slug"]:
            return str(slug)
        # Titles that differ only in letters of another script, or near their end, give one stem.
        stem = slugify(self.cleaned_data.get("title", ""))[:54].strip("-")
        stem = stem if any(map(str.isalpha, stem)) else "study"
        taken = set(Study.objects.values_list(Lower("slug"), flat=True))
        slugs = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(slug for slug in slugs if slug not in taken)

    def clean_original(self) -> Study | None:
        original: Study | None = self.cleaned_data["original"]
        if self.cleaned_data.get("template") == _COPY and original is None:
            raise forms.ValidationError("Choose the study to copy.")
        return original

    def spec(self) -> ProtocolSpec:
        if self.cleaned_data["template"] == _COPY:
            return working_spec(self.cleaned_data["original"])
        return TEMPLATES[self.cleaned_data["template"]].spec()


class StudyFileForm(forms.Form):
    file = forms.FileField(label="Study file", widget=forms.FileInput({"accept": ".toml,.txt"}))

    def clean_file(self) -> StudyFile:
        upload = self.cleaned_data["file"]
        return StudyFile.read(upload.name, upload)
