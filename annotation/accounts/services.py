import secrets

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F

from annotation.accounts.models import Role, Token, User, compute_token_digest
from annotation.accounts.password_links import build_password_link
from inference.errors import InputError


def create_user(username: str, role: str) -> User:
    """Create a user without a password. Raises InputError if `username` is invalid or already exists."""
    user = User(username=User.normalize_username(username.strip()), role=role)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from None
    user.save()
    return user


@transaction.atomic
def update_user(user: User, *, role: str, is_active: bool) -> None:
    """Set `role` and `is_active`. Deactivation revokes the user's sessions, tokens and password links.

    Raises InputError if no active admin would remain.
    """
    admins = list(User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True).order_by("id"))
    if admins == [user] and not (role == Role.ADMIN and is_active):
        raise InputError(f"{user} is the only admin. Make someone else an admin first.")
    row = User.objects.filter(pk=user.pk)
    # Also on reactivation, so that the sessions end however the user was deactivated.
    row.exclude(is_active=is_active).update(session_version=F("session_version") + 1)
    row.update(role=role, is_active=is_active)
    if not is_active:
        revoke_all_tokens(user)
        revoke_password_links(user)
    user.refresh_from_db()


def revoke_password_links(user: User) -> None:
    User.objects.filter(pk=user.pk).update(link_version=F("link_version") + 1)
    user.refresh_from_db(fields=["link_version"])


def ensure_first_admin() -> str | None:
    """Create the user `admin` in a new install. Return a password link until an admin has a password.

    Raises InputError if there is no active admin and the username `admin` exists.
    """
    admins = list(User.objects.filter(role=Role.ADMIN, is_active=True).order_by("id"))
    if any(admin.has_usable_password() for admin in admins):
        return None
    if not admins and User.objects.filter(username__iexact="admin").exists():
        raise InputError("There is no admin. Add one: differentia user add NAME --role admin")
    return build_password_link(admins[0] if admins else create_user("admin", Role.ADMIN))


def issue_token(user: User, name: str) -> tuple[Token, str]:
    """Create an API token, and return it with its secret. Only the secret's digest is stored."""
    secret = "dfa_" + secrets.token_urlsafe(32)
    return Token.objects.create(user=user, name=name, digest=compute_token_digest(secret)), secret


def revoke_token(token: Token) -> None:
    token.delete()


def revoke_all_tokens(user: User) -> None:
    user.tokens.all().delete()
