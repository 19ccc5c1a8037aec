"""One study, on two worker processes that share only PostgreSQL, Redis and S3."""

from contextlib import ExitStack

import psycopg
import pytest

from differentia.stack.postgres import run_postgres
from support.clusters import copy_migrated_cluster
from support.fault_injection import call_seed_function
from support.processes import (
    DIFFERENTIA_COMMAND,
    build_environment,
    find_free_port,
    run_in_background,
    wait_until,
)
from support.services import run_redis
from support.stack import execute_sql

pytestmark = pytest.mark.services

# A worker that has finished a shard blocks until the test releases the lock, so it cannot process both.
BARRIER_SQL = """
CREATE FUNCTION wait_at_barrier() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';
CREATE TRIGGER barrier BEFORE UPDATE ON studies_part FOR EACH ROW EXECUTE FUNCTION wait_at_barrier();
SELECT pg_advisory_lock(1);
"""
BLOCKED_SESSIONS_QUERY = (
    "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
)


@pytest.fixture
def database_url(tmp_path):
    copy_migrated_cluster(tmp_path / "database")
    with run_postgres(tmp_path / "database") as url:
        yield url


def test_two_workers_each_process_a_shard_of_one_audit(tmp_path, database_url, s3_settings):
    url, port, log = database_url, find_free_port(), tmp_path / "log"
    shared_variables = s3_settings | {
        "DATABASE_URL": url,
        "CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0",
        "DIFFERENTIA_SECRET_KEY": "not-a-real-one-" * 4,
    }
    with ExitStack() as cleanup:
        cleanup.enter_context(run_redis(tmp_path, port))
        call_seed_function(build_environment(tmp_path / "web", **shared_variables), "enqueue_sharded_audit()")
        barrier = psycopg.connect(url, autocommit=True)
        barrier.execute(BARRIER_SQL)
        with barrier:
            for name in ("first", "second"):
                command = [*DIFFERENTIA_COMMAND, "service", "worker", "--queue", "models"]
                cleanup.enter_context(
                    run_in_background(
                        command, log, env=build_environment(tmp_path / name, **shared_variables)
                    )
                )
            wait_until(
                lambda: len(execute_sql(url, BLOCKED_SESSIONS_QUERY)) == 2, get_diagnostics=log.read_text
            )
        wait_until(
            lambda: not execute_sql(url, "SELECT 1 FROM jobs_job WHERE finished_at IS NULL"),
            get_diagnostics=log.read_text,
        )

    jobs = execute_sql(url, "SELECT kind, status, attempts FROM jobs_job ORDER BY id")
    assert jobs == [("studies.run", "done", 1), ("studies.help", "done", 1)]
    ((result,),) = execute_sql(url, "SELECT result FROM studies_study")
    assert [group["name"] for group in result["groups"]] == list("abcd")
    assert all(group["descriptions"] for group in result["groups"])
