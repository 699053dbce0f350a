from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from studyplatform.console.forms.accounts import SignInForm

_sign_in = LoginView.as_view(template_name="console/login.html", authentication_form=SignInForm)

urlpatterns = [
    path("login/", _sign_in, name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
]
