"""Single-use links at which a user chooses a password."""

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from annotation.accounts.models import User


class PasswordLinkTokenGenerator(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        value = super()._make_hash_value(user, timestamp)
        return f"{value}:{user.link_version}" if user.link_version else value


def build_password_link(user: User) -> str:
    """Return the URL at which `user` chooses a password. It works once, for three days, unless revoked."""
    arguments = [urlsafe_base64_encode(str(user.pk).encode()), PasswordLinkTokenGenerator().make_token(user)]
    return f"{settings.PUBLIC_URL}{reverse('accounts:choose_password', args=arguments)}"
