from django import forms

from studyplatform.analysis.imports.roster import RosterColumn, read_ids, read_roster
from studyplatform.intake import BadFile
from studyplatform.studies.spec.cohort import MAX_INVITATIONS

MAX_ROSTER_BYTES = 10 * 2**20


class GenerateForm(forms.Form):
    count = forms.IntegerField(label="How many", min_value=1, max_value=MAX_INVITATIONS)


class RosterFileForm(forms.Form):
    roster = forms.FileField(
        label="Roster file",
        help_text="CSV or .xlsx, as it is. You see what was read before anything is stored.",
    )

    def clean_roster(self) -> list[RosterColumn]:
        upload = self.cleaned_data["roster"]
        if upload.size > MAX_ROSTER_BYTES:
            raise forms.ValidationError(f"A roster can be up to {MAX_ROSTER_BYTES // 2**20} MB.")
        try:
            return read_roster(upload.name, upload.read())
        except BadFile as error:
            raise forms.ValidationError(error.sentences) from None


class RosterIdsForm(forms.Form):
    ids = forms.CharField(label="Ids, one to a line", widget=forms.Textarea({"rows": 6}))

    def clean_ids(self) -> list[str]:
        lines = self.cleaned_data["ids"].splitlines()
        column = read_ids(lines)
        if faults := [each for each in column.left_out if not each.is_repeat]:
            raise forms.ValidationError(
                [f"Line {each.row}, “{each.value[:60]}”: {each.reason}." for each in faults[:20]]
            )
        return column.ids
