from django.urls import path

from studyplatform.console.views import account, audit_log, sign_in, staff, staff_links

urlpatterns = [
    path("login/", sign_in.password, name="login"),
    path("login/code/", sign_in.code, name="login_code"),
    path("logout/", sign_in.sign_out, name="logout"),
    path("set-up/<str:token>/", staff_links.set_up, name="set_up"),
    path("invitation/<str:token>/", staff_links.invitation, name="staff_invitation"),
    path("password-reset/<str:token>/", staff_links.password_reset, name="password_reset"),
    path("account/", account.account, name="account"),
    path("account/two-factor/", account.two_factor, name="two_factor"),
    path("people/", staff.staff_list, name="staff"),
    path("people/<int:pk>/", staff.staff_account, name="staff_account"),
    path(
        "people/invitations/<int:pk>/revoke/",
        staff.revoke_invitation,
        name="revoke_staff_invitation",
    ),
    path("log/", audit_log.installation_log, name="audit_log"),
]
