"""Typed settings for the environment variables that model code reads.

Each class covers one concern, so that an invalid variable fails only the code that needs it. Call `load()`
where a value is used: it reads the current environment and takes less than a millisecond.
"""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from inference.errors import InputError

PREFIX = "DIFFERENTIA_"
LOWERCASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)

type AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


class EnvironmentSettings(BaseSettings):
    """The base class. Field `name` is read from `DIFFERENTIA_NAME`, or else from its `validation_alias`.

    Surrounding whitespace is removed, and an empty value counts as unset.
    """

    model_config = SettingsConfigDict(env_prefix=PREFIX, frozen=True, defer_build=True)

    @classmethod
    def load(cls, prefix: str = PREFIX) -> Self:
        """Read the environment. Raise InputError for an invalid variable, without quoting its value."""
        try:
            return cls(_env_prefix=prefix)  # type: ignore[call-arg]
        except ValidationError as error:
            detail = error.errors()[0]
            reason = detail["msg"].removeprefix("Value error, ").rstrip(".")
            if not detail["loc"]:
                raise InputError(f"{reason}.") from None
            name = str(detail["loc"][0])
            variable = f"{prefix}{name}".upper() if name in cls.model_fields else name
            raise InputError(f"{variable} is invalid. {reason}.") from None

    @model_validator(mode="before")
    @classmethod
    def _strip_values(cls, values: dict[str, Any]) -> dict[str, Any]:
        stripped = {
            name: value.strip() if isinstance(value, str) else value for name, value in values.items()
        }
        return {name: value for name, value in stripped.items() if value != ""}


class PathSettings(EnvironmentSettings):
    data_dir: AbsolutePath = Field(
        default_factory=lambda: platformdirs.user_data_path("differentia", appauthor=False)
    )
    cache_dir: AbsolutePath = Field(
        default_factory=lambda: platformdirs.user_cache_path("differentia", appauthor=False)
    )


class DeviceSettings(EnvironmentSettings):
    # None selects a GPU if there is one.
    device: Annotated[str | None, LOWERCASE] = None
    # None selects the fastest precision for the model and device.
    precision: Annotated[Literal["float32", "bfloat16"] | None, LOWERCASE] = None
    # Whether decode steps are replayed as CUDA graphs.
    cuda_graphs: bool = True
    # OpenMP also accepts a list such as "4,2", so this is not declared as an integer.
    omp_num_threads: str = Field("", validation_alias="OMP_NUM_THREADS")

    @field_validator("device")
    @classmethod
    def _validate_device(cls, device: str | None) -> str | None:
        if device and not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9][0-9]*))?", device):
            raise ValueError("Use cpu, cuda, cuda:N or mps")
        return device


class RoleSettings(EnvironmentSettings):
    """The `DIFFERENTIA_<ROLE>_*` variables that select a role's model. See `load_role_settings`."""

    model: str | None = None
    url: str | None = None
    key: SecretStr | None = None


class PromptSettings(EnvironmentSettings):
    """The `DIFFERENTIA_<ROLE>_*` variables that override detected capabilities."""

    prompt_style: Annotated[Literal["capable", "small"] | None, LOWERCASE] = None
    context_tokens: Annotated[int, Field(ge=512)] | None = None


class EndpointSettings(EnvironmentSettings):
    # The API key for every configured URL whose role has no key.
    endpoint_key: SecretStr | None = None
    endpoint_concurrency: PositiveInt = 8
    endpoint_max_requests: PositiveInt = 20_000
    # 0 disables the reply cache.
    endpoint_cache_days: NonNegativeInt = 7


class TrainingSettings(EnvironmentSettings):
    training_gpus: PositiveInt = 1


class CgmhSettings(EnvironmentSettings):
    """The two models of `explain --method cgmh`."""

    fluency_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    masked_model: str = "distilbert/distilbert-base-uncased"


def load_role_settings(role: str) -> RoleSettings:
    return RoleSettings.load(f"{PREFIX}{role}_")


def load_prompt_settings(role: str) -> PromptSettings:
    return PromptSettings.load(f"{PREFIX}{role}_")
