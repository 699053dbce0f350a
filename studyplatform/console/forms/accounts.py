from django.contrib.auth.forms import AuthenticationForm

from studyplatform.accounts.models import Staff


class SignInForm(AuthenticationForm):
    def confirm_login_allowed(self, user: Staff) -> None:
        super().confirm_login_allowed(user)
        if not user.is_staff:
            raise self.get_invalid_login_error()
