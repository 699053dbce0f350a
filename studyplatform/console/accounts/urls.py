from django.urls import path

from studyplatform.console.accounts import links, sign_in, views

urlpatterns = [
    path("login/", sign_in.password, name="login"),
    path("login/code/", sign_in.code, name="login_code"),
    path("logout/", sign_in.sign_out, name="logout"),
    path("set-up/<str:token>/", links.set_up, name="set_up"),
    path("invitation/<str:token>/", links.invitation, name="staff_invitation"),
    path("password-reset/<str:token>/", links.password_reset, name="password_reset"),
    path("account/", views.account, name="account"),
    path("account/two-factor/", views.two_factor, name="two_factor"),
    path("people/", views.staff_list, name="staff"),
    path("people/<int:pk>/", views.staff_account, name="staff_account"),
    path(
        "people/invitations/<int:pk>/revoke/",
        views.revoke_invitation,
        name="revoke_staff_invitation",
    ),
]
