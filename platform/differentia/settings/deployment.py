"""The Django settings that depend on the environment. Importing this module has no side effects."""

import os
import re
import secrets
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from differentia import environment
from differentia.settings.email import parse_smtp_url
from differentia.stack import layout, logs
from inference.errors import InputError
from inference.paths import get_data_directory


def _read_data_file(name: str) -> str:
    path = get_data_directory() / name
    return path.read_text().strip() if os.access(path, os.R_OK) else ""


def read_secret_key() -> str:
    """Return DIFFERENTIA_SECRET_KEY, or else the key in the data directory, or else an empty string."""
    secret_key = environment.SecuritySettings.load().secret_key.get_secret_value()
    return secret_key or _read_data_file(layout.SECRET_KEY)


def _parse_database_url(url: str) -> dict[str, Any]:
    try:
        options = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        options = {}  # libpq's own message repeats the password.
    if not options.get("dbname"):
        raise InputError("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE.")
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": options.pop("dbname"),
        "USER": options.pop("user", ""),
        "PASSWORD": options.pop("password", ""),
        "HOST": options.pop("host", ""),
        "PORT": options.pop("port", ""),
        "OPTIONS": {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 5, **options},
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
    }


def _build_pgmq_options(url: str) -> dict[str, Any]:
    """Return the transport options for `pgmq://`, which keeps the queues in the database itself."""
    fields: dict[str, Any] = conninfo_to_dict(url)
    return {
        # pgmq keeps five known fields of a connection string and joins them again unquoted, the password
        # last. As part of that field, the whole string arrives intact, with its socket, TLS and quoting.
        "conn_string": make_conninfo(password=f"'' {make_conninfo(**fields)}"),
        "init_extension": False,
        "pool_timeout": 5,
        "wait_time_seconds": 0,
        "use_notify": True,
        "notify_throttle_interval_ms": 0,
    }


_database_url = environment.DatabaseSettings.load().database_url
DATABASE_URL = (
    _database_url.get_secret_value()
    if _database_url
    else layout.get_embedded_database_url(get_data_directory())
)
DATABASES = {"default": _parse_database_url(DATABASE_URL)}

CELERY_BROKER_URL = environment.BrokerSettings.load().url.get_secret_value()
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {}
if CELERY_BROKER_URL.startswith("pgmq:"):
    CELERY_BROKER_TRANSPORT_OPTIONS = _build_pgmq_options(DATABASE_URL)
elif CELERY_BROKER_URL.startswith("redis"):
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 5, "socket_keepalive": True}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None

MEDIA_ROOT = get_data_directory() / layout.MEDIA
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "differentia.stack.storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
_storage = environment.StorageSettings.load()
if _storage.s3_bucket:
    _bucket_name, _, _key_prefix = _storage.s3_bucket.partition("/")
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": _bucket_name,
            "location": _key_prefix.strip("/"),
            "endpoint_url": _storage.s3_endpoint_url,
            "file_overwrite": False,  # As on disk, two uploads with one name are stored as two files.
            "max_memory_size": 32 << 20,  # By default, a downloaded file is buffered entirely in memory.
        },
    }

# `open_database` creates the key file before this runs. The random key is for commands that sign nothing.
SECRET_KEY = read_secret_key() or secrets.token_urlsafe(50)
METRICS_TOKEN = environment.SecuritySettings.load().metrics_token.get_secret_value()

_web = environment.WebSettings.load()
PUBLIC_URL = _web.public_url or _read_data_file(layout.URL) or "http://127.0.0.1:8000"
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = [
    *("localhost", "127.0.0.1", "[::1]"),
    re.sub(r":\d+$", "", _public.netloc),
    *_web.allowed_hosts.replace(",", " ").split(),
]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

# The web server speaks plain HTTP, so an https URL implies a reverse proxy that terminates TLS.
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

_email = environment.EmailSettings.load()
EMAIL_ENABLED = _email.smtp_url is not None
MAILERS = {
    "default": {"OPTIONS": parse_smtp_url(_email.smtp_url.get_secret_value()) if _email.smtp_url else {}}
}
DEFAULT_FROM_EMAIL = _email.email_from

_log = environment.LogSettings.load()
_log_level = _log.log_level.upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "differentia.stack.logs.TextFormatter"},
        "json": {"()": "differentia.stack.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log.log_format}},
    "root": {"handlers": ["stderr"], "level": _log_level},
    "loggers": {
        "django": {"handlers": [], "level": _log_level},
        "httpx": {"level": "WARNING"},  # It logs each URL, and a webhook's may hold a credential.
        "psycopg.pool": {"level": "ERROR"},  # It warns of every attempt to reconnect.
        "django.request": {"filters": [logs.replace_path_with_view_name]},
        "django.security.csrf": {"filters": [logs.replace_path_with_view_name]},
        "django.security.DisallowedHost": {"filters": [logs.remove_traceback]},
    },
}
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

KEEP_JOBS_DAYS = environment.RetentionSettings.load().keep_jobs_days
