from django.urls import path

from studyplatform.console.views import audit_log, team

in_a_study = [
    path("team/", team.team_page, name="team"),
    path("team/<int:pk>/", team.member, name="member"),
    path("team/<int:pk>/remove/", team.remove_member, name="remove_member"),
    path(
        "team/invitations/<int:pk>/revoke/", team.revoke_invitation, name="revoke_team_invitation"
    ),
    path("team/log/", audit_log.study_log, name="study_log"),
]
