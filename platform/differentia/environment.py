"""Typed settings for the environment variables that configure a deployment.

They are separate from `differentia.settings`, which Django evaluates once on import, because `up` reads
some of them before it sets the public URL.
"""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from inference.settings import LOWERCASE, EnvironmentSettings

ORIGIN_PATTERN = re.compile(r"https?://([a-z0-9_.-]+|\[[0-9a-f]*:[0-9a-f:.]+\])(:\d{1,5})?")


def _normalize_origin(url: str) -> str:
    origin = url.rstrip("/").lower()
    if not ORIGIN_PATTERN.fullmatch(origin):
        raise ValueError("Use https://HOST or http://HOST:PORT, with no path")
    return origin


type Origin = Annotated[str, AfterValidator(_normalize_origin)]


class DatabaseSettings(EnvironmentSettings):
    # None selects the embedded PostgreSQL.
    database_url: SecretStr | None = Field(None, validation_alias="DATABASE_URL")
    postgres_bin: Path | None = None


class BrokerSettings(EnvironmentSettings):
    # The default keeps the queues in the database.
    url: SecretStr = Field(SecretStr("pgmq://localhost"), validation_alias="CELERY_BROKER_URL")

    @field_validator("url")
    @classmethod
    def _validate_url(cls, url: SecretStr) -> SecretStr:
        if "://" not in url.get_secret_value():
            raise ValueError("Use a URL such as redis://HOST:PORT/0")
        return url


class StorageSettings(EnvironmentSettings):
    # BUCKET or BUCKET/PREFIX. None selects the data directory.
    s3_bucket: str | None = None
    s3_endpoint_url: Origin | None = None


class WebSettings(EnvironmentSettings):
    # None selects the address of the last `up`.
    public_url: Origin | None = None
    # Host names, separated by commas or spaces.
    allowed_hosts: str = ""


class SecuritySettings(EnvironmentSettings):
    # An empty key selects the one in the data directory.
    secret_key: SecretStr = SecretStr("")
    # An empty token disables /metrics.
    metrics_token: SecretStr = SecretStr("")


class EmailSettings(EnvironmentSettings):
    smtp_url: SecretStr | None = None
    email_from: str = ""

    @model_validator(mode="after")
    def _require_sender(self) -> Self:
        if self.smtp_url and "@" not in self.email_from:
            raise ValueError("DIFFERENTIA_SMTP_URL needs DIFFERENTIA_EMAIL_FROM, the sender's e-mail address")
        return self


class LogSettings(EnvironmentSettings):
    log_level: Annotated[Literal["debug", "info", "warning", "error"], LOWERCASE] = "warning"
    log_format: Annotated[Literal["text", "json"], LOWERCASE] = "text"


class RetentionSettings(EnvironmentSettings):
    # None keeps finished jobs forever.
    keep_jobs_days: int | None = Field(None, ge=1, le=99_999)


class SupervisorSettings(EnvironmentSettings):
    # `up` sets it for its child processes. It is not for users, and `exclude` keeps it out of the manual.
    supervised: bool = Field(False, exclude=True)
