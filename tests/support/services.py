"""External servers on loopback: the system's PostgreSQL, PgBouncer and Redis, and SeaweedFS for S3."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from support.processes import find_free_port, is_listening, run_in_background, wait_until
from support.stack import execute_sql


def find_program(name, directories=()):
    """Return the path of the executable `name` in `directories` or on the PATH, or skip the test."""
    path = os.pathsep.join([*map(str, directories), os.environ["PATH"]])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


@contextmanager
def run_external_postgres():
    """Yield a function that creates an empty database and returns its URL."""
    initdb = Path(find_program("initdb", sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
    user_options = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
    port, password = find_free_port(), "it's a p@ss/word"
    server = f"postgresql://team:{quote(password, safe='')}@127.0.0.1:{port}"

    def is_ready():
        try:
            return execute_sql(f"{server}/postgres", "SELECT 1")
        except psycopg.OperationalError:
            return False

    def create_database():
        name = f"db_{secrets.token_hex(4)}"
        execute_sql(f"{server}/postgres", f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "password").write_text(password)
        if user_options:
            for path in (directory, directory / "password"):
                shutil.chown(path, user_options["user"])
        options = ["-U", "team", "-A", "scram-sha-256", f"--pwfile={directory}/password", "-E", "UTF8", "-N"]
        subprocess.run(
            [initdb, directory / "data", *options], check=True, capture_output=True, **user_options
        )
        command = [
            initdb.with_name("postgres"),
            "-D",
            directory / "data",
            "-h",
            "127.0.0.1",
            "-p",
            port,
            "-k",
            "",
        ]
        with run_in_background(command, directory / "log", **user_options) as process:
            try:
                wait_until(is_ready, get_diagnostics=(directory / "log").read_text)
                yield create_database
            finally:
                process.send_signal(signal.SIGINT)


@contextmanager
def run_pgbouncer(database_url, **options):
    """Yield the URL of `database_url` through a PgBouncer with these options."""
    fields, port = conninfo_to_dict(database_url), find_free_port()
    user_options = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        directory.chmod(0o755)
        (directory / "users.txt").write_text(f'"{fields["user"]}" "{fields["password"]}"\n')
        options |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
        options |= {"auth_type": "scram-sha-256", "auth_file": directory / "users.txt"}
        lines = ["[databases]", f"* = host=127.0.0.1 port={fields['port']}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in options.items()]
        (directory / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        for path in directory.iterdir():
            path.chmod(0o644)
        command = [find_program("pgbouncer", ["/usr/sbin"]), directory / "pgbouncer.ini"]
        with run_in_background(command, directory / "log", **user_options):
            wait_until(lambda: is_listening(port), get_diagnostics=(directory / "log").read_text)
            yield database_url.replace(f":{fields['port']}/", f":{port}/")


@contextmanager
def run_redis(directory, port):
    command = [find_program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with run_in_background(command, directory / "redis.log", cwd=directory) as process:
        wait_until(lambda: is_listening(port), get_diagnostics=(directory / "redis.log").read_text)
        yield process


@contextmanager
def run_s3_server(directory):
    """Yield the environment variables that select an empty bucket on a new server."""
    import boto3
    import botocore.exceptions

    directory.mkdir()
    key, secret, port = "tester", secrets.token_hex(16), find_free_port()
    identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [
        *(find_program("weed"), "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *(f"-dir={directory}", "-master.volumeSizeLimitMB=512", "-volume.max=16", "-volume.minFreeSpace=0"),
        *("-master.electionTimeout=100ms", "-s3", f"-s3.config={directory}/s3.json", "-s3.port.iceberg=0"),
        *(f"-{component}.port={find_free_port()}" for component in ("master", "volume", "filer")),
        *(f"-{component}.port.grpc={find_free_port()}" for component in ("master", "volume", "filer", "s3")),
        f"-s3.port={port}",
    ]
    endpoint = f"http://127.0.0.1:{port}"
    client = boto3.client(
        "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id=key, aws_secret_access_key=secret
    )

    def try_create_bucket():
        try:
            return is_listening(port) and client.create_bucket(Bucket="differentia")
        except botocore.exceptions.ClientError:
            return False

    with run_in_background(command, directory / "log", cwd=directory) as process:
        try:
            wait_until(try_create_bucket, get_diagnostics=(directory / "log").read_text)
            yield {
                "DIFFERENTIA_S3_BUCKET": "differentia",
                "DIFFERENTIA_S3_ENDPOINT_URL": endpoint,
                "AWS_ACCESS_KEY_ID": key,
                "AWS_SECRET_ACCESS_KEY": secret,
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            }
        finally:
            process.kill()  # A graceful shutdown takes ten seconds.
