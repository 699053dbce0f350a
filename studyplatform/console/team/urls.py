from django.urls import path

from studyplatform.console.audit_log import views
from studyplatform.console.team import views as team

in_a_study = [
    path("team/", team.team_page, name="team"),
    path("team/<int:pk>/", team.member, name="member"),
    path("team/<int:pk>/remove/", team.remove_member, name="remove_member"),
    path(
        "team/invitations/<int:pk>/revoke/", team.revoke_invitation, name="revoke_team_invitation"
    ),
    path("team/log/", views.study_log, name="study_log"),
]
