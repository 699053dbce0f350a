from typing import Any

from django import forms
from django.core import signing
from django.db.models import QuerySet

from studyplatform.files.spreadsheet import MAX_BYTES, BadFile
from studyplatform.recruiters.prolific_export import ProlificSubmission, read_export
from studyplatform.studies.models import Cohort


class _ForCohort(forms.Form):
    cohort = forms.ModelChoiceField(Cohort.objects.none(), empty_label=None)

    def __init__(self, cohorts: QuerySet[Cohort], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["cohort"].queryset = cohorts  # type: ignore[attr-defined]


class _ForCurrency(_ForCohort):
    currency = forms.RegexField(r"^[A-Z]{3}\Z")


class BatchForm(_ForCurrency):
    rewards = forms.BooleanField(required=False)


class TopUpForm(_ForCurrency):
    amount = forms.DecimalField(max_digits=14, decimal_places=2)


class PaymentFileForm(_ForCohort):
    export = forms.FileField(
        label="Prolific’s export",
        help_text="The study’s demographic data, as CSV or .xlsx. Only ids, "
        "statuses, codes and times are read, and the file is not kept.",
    )

    def clean_export(self) -> list[ProlificSubmission]:
        upload = self.cleaned_data["export"]
        try:
            return read_export(upload.name, upload.read(MAX_BYTES + 1))
        except BadFile as error:
            raise forms.ValidationError(error.sentences) from None


class PreviewedForm(_ForCohort):
    """The preview's page carries the entries to the next step, so the server keeps no copy."""

    entries = forms.CharField()

    @staticmethod
    def pack(entries: list[ProlificSubmission]) -> str:
        return signing.dumps(entries, salt=__name__, compress=True)

    def clean_entries(self) -> list[ProlificSubmission]:
        try:
            rows = signing.loads(self.cleaned_data["entries"], salt=__name__)
        except signing.BadSignature:
            raise forms.ValidationError("The preview was damaged.") from None
        return [ProlificSubmission(*row) for row in rows]
