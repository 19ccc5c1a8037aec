"""Encrypts the saved token. Migration 0002 uses these functions."""

from django.views.decorators.debug import sensitive_variables

from annotation.accounts.encryption import decrypt_text, encrypt_text

KEY_SALT = "label studio token"


@sensitive_variables()
def encrypt_token(token: str) -> str:
    return encrypt_text(token, KEY_SALT)


@sensitive_variables()
def decrypt_token(ciphertext: str, secret_key: str | None = None) -> str:
    """Return the token, or "" if it was not encrypted with `secret_key` (by default, SECRET_KEY)."""
    return decrypt_text(ciphertext, KEY_SALT, secret_key)
