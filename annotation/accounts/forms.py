from django import forms
from django.contrib.auth.forms import SetPasswordForm

from annotation.accounts.models import Role, User
from annotation.accounts.services import revoke_all_tokens


class ChoosePasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    user: User

    def save(self, commit: bool = True) -> User:
        # A password link recovers a compromised account, so the tokens are revoked with the old password.
        if self.user.has_usable_password():
            revoke_all_tokens(self.user)
        super().save(commit)
        return self.user


class NewUserForm(forms.Form):
    username = forms.CharField(max_length=150)
    role = forms.ChoiceField(choices=Role.choices, initial=Role.ANALYST)


class UserForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    is_active = forms.BooleanField(label="May sign in and use their tokens", required=False)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="What is it for?")
