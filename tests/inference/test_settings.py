import pytest
from pydantic import Field, PositiveInt

from inference.errors import InputError
from inference.paths import get_data_directory
from inference.settings import DeviceSettings, EndpointSettings, EnvironmentSettings, load_role_settings


class AliasedSettings(EnvironmentSettings):
    port: PositiveInt = Field(1, validation_alias="EXAMPLE_PORT")


@pytest.mark.parametrize(("value", "expected"), [("", None), (" ", None), (" Float32\n", "float32")])
def test_values_are_stripped_and_blank_values_are_unset(value, expected, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_PRECISION", value)
    assert DeviceSettings.load().precision == expected


@pytest.mark.parametrize(
    ("settings_class", "variable"),
    [(EndpointSettings, "DIFFERENTIA_ENDPOINT_CONCURRENCY"), (AliasedSettings, "EXAMPLE_PORT")],
)
def test_error_names_the_variable_but_not_its_value(settings_class, variable, monkeypatch):
    monkeypatch.setenv(variable, "secret")
    with pytest.raises(InputError, match=f"^{variable} is invalid") as raised:
        settings_class.load()
    assert "secret" not in str(raised.value)


def test_invalid_variable_does_not_affect_other_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_DEVICE", "fastest")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DIFFERENTIA_DATA_DIR", "~/data")
    assert get_data_directory() == tmp_path.resolve() / "data"


def test_api_key_is_hidden_from_repr(monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_VERIFIER_KEY", "secret")
    settings = load_role_settings("verifier")
    assert settings.key.get_secret_value() == "secret"
    assert "secret" not in repr(settings)
