from django.db.models import QuerySet

from annotation.accounts.models import Token, User, compute_token_digest
from inference.errors import InputError


def get_user(username: str) -> User:
    """Return the user with this case-insensitive `username`. Raises InputError if there is none."""
    try:
        return User.objects.get_by_natural_key(username)
    except User.DoesNotExist:
        raise InputError(f"Nobody has the username {username!r}.") from None


def search_users(query: str) -> QuerySet[User]:
    """Return the users whose username contains `query`, ordered by username."""
    return User.objects.filter(username__icontains=query.strip()).order_by("username")


def find_active_token(secret: str) -> Token | None:
    """Return the token with this `secret`, or None if there is none or its user is inactive."""
    tokens = Token.objects.select_related("user").filter(digest=compute_token_digest(secret)).order_by()
    token = next(iter(tokens), None)
    return token if token and token.user.is_active else None
