"""Typed settings for Label Studio's environment variables. This module does not import Django."""

from pydantic import Field, SecretStr

from inference.settings import EnvironmentSettings

URL_VARIABLE, TOKEN_VARIABLE = "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"
PORT_VARIABLE = "DIFFERENTIA_LABEL_STUDIO_PORT"


class ConnectionSettings(EnvironmentSettings):
    """If `url` is set, these override the stored connection."""

    url: str = Field("", validation_alias=URL_VARIABLE)
    token: SecretStr = Field(SecretStr(""), validation_alias=TOKEN_VARIABLE)


class LocalServerSettings(EnvironmentSettings):
    # 0 selects any free port. None selects 8080 if it is free.
    port: int | None = Field(None, ge=0, lt=2**16, validation_alias=PORT_VARIABLE)
