"""Copies of a migrated PostgreSQL cluster, which save the ten seconds of initdb and the migrations."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from differentia.stack.layout import CLUSTER
from differentia.stack.postgres import run_postgres
from support.processes import build_environment, run_command


def copy_migrated_cluster(data_directory):
    """Give `data_directory` a database with the current schema and no rows."""
    data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.copytree(create_template_cluster(), data_directory / CLUSTER)


@cache
def create_template_cluster():
    data_directory = Path(tempfile.mkdtemp(prefix="differentia template "))
    atexit.register(shutil.rmtree, data_directory, ignore_errors=True)
    with run_postgres(data_directory):
        pass
    # Only a crash of the operating system would lose data, and no test causes one.
    (data_directory / CLUSTER / "postgresql.auto.conf").write_text("fsync = off\n")
    run_command(build_environment(data_directory), "migrate")
    return data_directory / CLUSTER
