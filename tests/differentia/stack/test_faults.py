"""Injects faults into one `up` under a load of votes, uploads, imports and jobs."""

import errno
import subprocess
from contextlib import suppress

import psutil
import psycopg
import pytest

from differentia.stack.layout import get_embedded_database_url
from differentia.stack.postgres import find_server_process, run_postgres
from support import fault_injection
from support.clusters import copy_migrated_cluster
from support.fault_injection.load import LoadGenerator
from support.processes import wait_until
from support.stack import run_stack


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    """Yield a directory with a 250 MB tmpfs, or a plain one without the privilege to mount."""
    directory = tmp_path_factory.mktemp("faults") / "disk"
    directory.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=250m", "tmpfs", directory], capture_output=True)
    yield directory
    if directory.is_mount():
        subprocess.run(["umount", "--lazy", directory], check=True)


@pytest.fixture(scope="module")
def stack(disk):
    copy_migrated_cluster(disk)
    with run_stack(disk, **fault_injection.SETTINGS) as stack:
        yield stack


@pytest.fixture
def load(stack):
    load = LoadGenerator([stack.url], stack.env, get_embedded_database_url(stack.data_dir))
    with load.run_in_background():
        load.wait_for_progress()
        yield load
        load.wait_for_progress()
    load.assert_no_loss_or_duplication()
    wait_until(stack.is_healthy)


def test_killing_the_web_server_a_worker_and_the_database_loses_nothing(stack, load):
    web = stack.get_child_process("web")
    for process in (*web.children(), web, stack.get_child_process("beat")):
        process.kill()
    load.wait_for_progress()

    psutil.Process(load.wait_for_worker_pid(load.start_job("training"))).kill()
    load.wait_for_progress()

    load.wait_for_partial_import()
    stack.get_child_process("short").kill()
    load.wait_for_progress()

    load.wait_for_worker_pid(load.start_job("models"))
    load.wait_for_partial_import()
    find_server_process(stack.data_dir).kill()  # Here it is the broker too.


def test_a_full_disk_loses_nothing(disk, stack, load):
    if not disk.is_mount():
        pytest.skip("Only root can mount a small disk to fill.")
    load.wait_for_worker_pid(load.start_job("training"))
    with (disk / "filler").open("wb", buffering=0) as filler, pytest.raises(OSError) as raised:
        while True:
            filler.write(bytes(1 << 20))
    assert raised.value.errno == errno.ENOSPC
    wait_until(lambda: 507 in load.statuses)
    # PostgreSQL stops when its WAL needs another segment. Do not wait for the voters to write 16 MB.
    with suppress(psycopg.OperationalError):
        while True:
            stack.execute_sql("SELECT pg_logical_emit_message(true, '', repeat('x', 8000000))")
    wait_until(lambda: "PostgreSQL did not start" in stack.output, get_diagnostics=stack.log.read_text)
    assert "The disk is full" in stack.run_command("doctor", check=False).stdout
    (disk / "filler").unlink()


def test_sigterm_stops_a_long_job_without_counting_it_as_a_crash(stack):
    load = LoadGenerator([stack.url], stack.env, get_embedded_database_url(stack.data_dir))
    load.wait_for_worker_pid(job := load.start_job("training", steps=10_000))
    stack.process.terminate()
    assert stack.process.wait(60) == 0
    assert find_server_process(stack.data_dir) is None
    with run_postgres(stack.data_dir):
        assert stack.execute_sql("SELECT attempts, finished_at FROM jobs_job WHERE id = %s", job) == [
            (0, None)
        ]
