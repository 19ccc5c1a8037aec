"""Runs a real `differentia up` on a free port."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import psycopg

from differentia.stack.layout import get_embedded_database_url
from support.processes import (
    DIFFERENTIA_COMMAND,
    build_environment,
    run_command,
    run_in_background,
    wait_until,
)


@dataclass
class Stack:
    process: psutil.Popen
    data_dir: Path
    env: dict
    log: Path

    @property
    def output(self):
        return self.log.read_text()

    @property
    def url(self):
        return re.search(r"ready at (\S+)", self.output)[1]

    @property
    def admin_link(self):
        """The URL at which the first admin, `admin`, sets a password."""
        return re.search(r"password at (\S+)", self.output)[1]

    def run_command(self, *arguments, check=True):
        return run_command(self.env, *arguments, check=check)

    def execute_sql(self, query, *parameters):
        url = self.env.get("DATABASE_URL") or get_embedded_database_url(self.data_dir)
        return execute_sql(url, query, *parameters)

    def get_child_process(self, argument):
        """Return the child whose command line has `argument`: web, short, models, training or beat."""
        return next(child for child in self.process.children() if argument in child.cmdline())

    def is_healthy(self):
        return is_healthy(self.url)


@contextmanager
def run_stack(data_dir, *options, **settings):
    """Start the stack and yield a Stack once it is ready. `settings` are environment variables."""
    env = build_environment(data_dir, **settings)
    log = data_dir.parent / f"{data_dir.name}.log"
    log.unlink(missing_ok=True)
    with run_in_background([*DIFFERENTIA_COMMAND, "up", "--port", "0", *options], log, env=env) as process:
        stack = Stack(process, data_dir, env, log)
        wait_until(lambda: "Ctrl-C" in stack.output or process.poll() is not None, 300, log.read_text)
        assert process.poll() is None, stack.output
        yield stack


def is_healthy(url):
    try:
        return httpx.get(f"{url}/healthz", trust_env=False).status_code == 200
    except httpx.TransportError:
        return False


def execute_sql(url, query, *parameters):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query, parameters or None)
        return cursor.fetchall() if cursor.description else None
