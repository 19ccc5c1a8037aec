import hashlib
from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower


class Role(models.TextChoices):
    """In ascending order: each role has all the permissions of the preceding ones."""

    CROWDWORKER = "crowdworker"
    ANALYST = "analyst"
    CURATOR = "curator"
    ADMIN = "admin"


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> User:
        # Case-insensitive, because phone keyboards capitalise the first letter.
        return self.alias(lowered=Lower("username")).get(lowered=Lower(models.Value(username)))


class User(AbstractBaseUser):
    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    role = models.CharField(max_length=20, choices=Role, default=Role.CROWDWORKER)
    is_active = models.BooleanField("active", default=True, help_text="Only active people can sign in.")
    created_at = models.DateTimeField(auto_now_add=True)
    session_version = models.PositiveIntegerField(
        db_default=0, default=0, help_text="Raising it ends sessions."
    )
    link_version = models.PositiveIntegerField(
        db_default=0, default=0, help_text="Raising it revokes password links."
    )

    objects: ClassVar[UserManager] = UserManager()
    USERNAME_FIELD = "username"

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="one_user_a_name", violation_error_message="This username is taken."
            )
        ]

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        session_hash: str = super()._get_session_auth_hash(secret)  # type: ignore[misc]
        return f"{session_hash}:{self.session_version}" if self.session_version else session_hash

    @property
    def roles(self) -> list[str]:
        """The user's role and the lower roles."""
        return Role.values[: Role.values.index(self.role) + 1]

    def has_role(self, min_role: str) -> bool:
        return min_role in self.roles

    @property
    def is_analyst(self) -> bool:
        return self.has_role(Role.ANALYST)

    @property
    def is_curator(self) -> bool:
        return self.has_role(Role.CURATOR)

    @property
    def is_admin(self) -> bool:
        return self.has_role(Role.ADMIN)


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, help_text="What the token is for.")
    digest = models.CharField(max_length=64, unique=True, help_text="SHA-256 of the secret.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name


def compute_token_digest(secret: str) -> str:
    # A fast hash is sufficient for a random 256-bit secret.
    return hashlib.sha256(secret.encode()).hexdigest()
