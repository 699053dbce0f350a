from typing import Any

from django import forms

from studyplatform.console.accounts.forms import invitee_field
from studyplatform.studies.models import Role, Study
from studyplatform.studies.queries import lab_rooms

ROLE_HELP = {
    Role.ADMIN: "manages the protocol, cohorts, identifiers, pay and team",
    Role.RESEARCHER: "reads and downloads pseudonymous data only",
    Role.PROCTOR: "runs the lab rooms given to them, and no more",
}


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(
        choices=[(role, f"{role.label}: {what}") for role, what in ROLE_HELP.items()],
        coerce=Role,
        initial=Role.RESEARCHER,
        widget=forms.RadioSelect,
    )

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        rooms = lab_rooms(study)
        self.fields["rooms"] = forms.ModelMultipleChoiceField(
            rooms,
            label="A proctor’s rooms",
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="" if rooms else "There is no lab room yet. Add one under Cohorts first.",
        )


class TeamInvitationForm(RoleForm):
    invitee = invitee_field()
    field_order = ["invitee"]
