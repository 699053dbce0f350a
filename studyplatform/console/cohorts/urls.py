from django.urls import path

from studyplatform.console.cohorts import invitations, views

_INVITATIONS = "cohorts/<int:cohort_id>/invitations"

in_a_study = [
    path("cohorts/", views.cohort_list, name="cohorts"),
    path("cohorts/new/", views.choose_kind, name="choose_cohort_kind"),
    path("cohorts/new/<slug:kind>/", views.add, name="new_cohort"),
    path("cohorts/<int:cohort_id>/", views.edit, name="edit_cohort"),
    path("cohorts/<int:cohort_id>/remove/", views.remove, name="remove_cohort"),
    path(f"{_INVITATIONS}/", invitations.invitation_list, name="invitations"),
    path(f"{_INVITATIONS}/generate/", invitations.generate, name="generate_invitations"),
    path(f"{_INVITATIONS}/preview/", invitations.preview_roster, name="preview_roster"),
    path(f"{_INVITATIONS}/roster/", invitations.invite_roster, name="invite_roster"),
    path(f"{_INVITATIONS}/revoke/", invitations.revoke, name="revoke_invitations"),
    path(f"{_INVITATIONS}.<slug:ending>", invitations.download, name="download_invitations"),
]
