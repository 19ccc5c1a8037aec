"""Manages the filled template databases, and times the COPY baseline."""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import psycopg
from django.conf import settings
from django.db import connections

from benchmarks.speed.bulk_rows import add_bulk_rows
from benchmarks.speed.examples import add_examples
from benchmarks.speed.measurement import measure_seconds
from differentia.stack.layout import DATABASE_NAME
from differentia.stack.postgres_programs import get_bin_directory
from differentia.stack.session import get_pending_migrations, update_schema

VOTE_COUNTS = {"small": 100_000, "large": 1_000_000}


def restore_database(name: str) -> None:
    """Reset the database from the template "examples", "small" or "large", which is created if missing."""
    connections.close_all()
    with psycopg.connect(settings.DATABASE_URL, dbname="postgres", autocommit=True) as server:
        has_template = server.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount
    if has_template:
        _copy_database(name, DATABASE_NAME)
        if not get_pending_migrations():
            return
        update_schema()
    elif name in VOTE_COUNTS:
        restore_database("examples")
        seconds = measure_seconds(partial(add_bulk_rows, VOTE_COUNTS[name]))
        print(f"Filling the {name} database took {seconds:.0f} s.", flush=True)
    else:
        _copy_database("template1", DATABASE_NAME)
        update_schema()
        add_examples()
    _copy_database(DATABASE_NAME, name)


def _copy_database(source: str, target: str) -> None:
    connections.close_all()
    with psycopg.connect(settings.DATABASE_URL, dbname="postgres", autocommit=True) as server:
        server.execute(f"DROP DATABASE IF EXISTS {target} WITH (FORCE)")
        server.execute(f"CREATE DATABASE {target} TEMPLATE {source} STRATEGY file_copy")
    # The stored files are copied too, since some operations delete them: retraining prunes old models.
    shutil.rmtree(_get_media_directory(target), ignore_errors=True)
    _get_media_directory(source).mkdir(exist_ok=True)
    shutil.copytree(_get_media_directory(source), _get_media_directory(target), copy_function=os.link)


def _get_media_directory(database: str) -> Path:
    media = Path(settings.MEDIA_ROOT)
    return media if database == DATABASE_NAME else media.with_name(f"{media.name}-{database}")


def measure_copy_out(query: str, file: Path = Path("/dev/null")) -> float:
    return _measure_psql(f"\\copy ({query}) TO '{file}' CSV")


def measure_copy_in(table: str, file: Path) -> float:
    return _measure_psql(f"\\copy {table} FROM '{file}' CSV")


def _measure_psql(statement: str) -> float:
    command = [
        str(get_bin_directory() / "psql"),
        settings.DATABASE_URL,
        "--no-psqlrc",
        "--quiet",
        "-c",
        statement,
    ]
    return measure_seconds(partial(subprocess.run, command, check=True))
