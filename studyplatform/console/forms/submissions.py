from typing import Any

from django import forms

from studyplatform.analysis.task_results import submissions
from studyplatform.intake import BadFile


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
