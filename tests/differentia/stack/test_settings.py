import json
import logging
import runpy

import pytest
from pgmq.base import PGMQConfig
from psycopg.conninfo import conninfo_to_dict

from differentia.settings import deployment
from differentia.stack.logs import JsonFormatter, TextFormatter
from inference.errors import InputError
from support.processes import build_environment, run_command


@pytest.fixture
def load_settings(tmp_path, monkeypatch):
    def load_with_variables(**variables):
        monkeypatch.setattr("os.environ", build_environment(tmp_path / "data", **variables))
        return runpy.run_path(deployment.__file__)

    return load_with_variables


def test_loading_the_settings_creates_nothing_and_has_no_default_secret(load_settings, tmp_path):
    assert load_settings()["SECRET_KEY"] != load_settings()["SECRET_KEY"]
    assert not (tmp_path / "data").exists()


def test_the_embedded_broker_gets_the_whole_database_url(load_settings):
    url = "postgresql://team:it%27s%20a%20p%40ss@db.example:6543/main?sslmode=verify-full"
    options = load_settings(DATABASE_URL=url)["CELERY_BROKER_TRANSPORT_OPTIONS"]
    assert conninfo_to_dict(PGMQConfig(conn_string=options["conn_string"]).dsn) == conninfo_to_dict(url)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://root:hunter2@db/main"),
        ("DATABASE_URL", "postgresql://root:hunter2@db"),
        ("CELERY_BROKER_URL", "hunter2"),
        ("DIFFERENTIA_PUBLIC_URL", "example.org"),
        ("DIFFERENTIA_PUBLIC_URL", "https://example.org/sub"),
        ("DIFFERENTIA_PUBLIC_URL", "https://[::1"),
        ("DIFFERENTIA_PUBLIC_URL", "https://example.org:port"),
        ("DIFFERENTIA_PUBLIC_URL", "https://root:hunter2@example.org"),
        ("DIFFERENTIA_SMTP_URL", "smtp://root:hunter2@mail.example.org"),
        ("DIFFERENTIA_KEEP_JOBS_DAYS", "0"),
        ("DIFFERENTIA_LOG_FORMAT", "xml"),
        ("DIFFERENTIA_LOG_LEVEL", "loud"),
        ("DIFFERENTIA_S3_ENDPOINT_URL", "files.example.org"),
    ],
)
def test_a_bad_setting_is_named_without_its_password(load_settings, name, value):
    with pytest.raises(InputError, match=name) as raised:
        load_settings(**{name: value})
    assert "hunter2" not in str(raised.value)
    assert "\n" not in str(raised.value)


def test_values_are_normalized_and_blank_ones_are_unset(load_settings):
    settings = load_settings(
        DIFFERENTIA_LOG_LEVEL=" Info ",
        DIFFERENTIA_PUBLIC_URL="HTTPS://Example.org/",
        DIFFERENTIA_ALLOWED_HOSTS="a.example, b.example",
        DIFFERENTIA_KEEP_JOBS_DAYS=" ",
        CELERY_BROKER_URL="",
    )
    assert settings["LOGGING"]["root"]["level"] == "INFO"
    assert settings["PUBLIC_URL"] == "https://example.org"
    assert settings["ALLOWED_HOSTS"][-3:] == ["example.org", "a.example", "b.example"]
    assert (settings["KEEP_JOBS_DAYS"], settings["CELERY_BROKER_URL"]) == (None, "pgmq://localhost")


def test_the_deployment_check_is_clean_behind_a_tls_proxy(tmp_path):
    env = build_environment(tmp_path, DIFFERENTIA_PUBLIC_URL="https://differentia.example.org")
    assert "no issues (0 silenced)" in run_command(env, "check", "--deploy", "--fail-level", "WARNING").stdout


def test_a_users_text_cannot_forge_a_log_line():
    text = "spam\n2027-01-01 ERROR forged\r\x1b[2J"
    record = logging.makeLogRecord({"msg": "Got %s", "args": (text,), "status": 200})
    _, second = TextFormatter().format(record).splitlines()
    assert second == "    2027-01-01 ERROR forged\\r\\x1b[2J"
    (line,) = JsonFormatter().format(record).splitlines()
    assert json.loads(line).items() >= {"message": f"Got {text}", "status": 200}.items()
