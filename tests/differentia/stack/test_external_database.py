"""An external PostgreSQL: behind PgBouncer, with a restricted role, or still empty."""

import json
import secrets
from contextlib import ExitStack

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from differentia.stack.poolers import mark_in_use
from support.processes import build_environment, run_command
from support.services import run_pgbouncer
from support.stack import execute_sql

pytestmark = pytest.mark.services


def get_database_finding(env):
    findings = json.loads(run_command(env, "doctor", "--json", check=False).stdout)["findings"]
    return [finding for finding in findings if finding["subject"] == "database"][-1]


def fill_pool(url, session_count):
    with ExitStack() as clients:
        for _ in range(session_count):
            clients.enter_context(psycopg.connect(url)).execute("SELECT 1")


@pytest.mark.parametrize("round_robin", [0, 1])
def test_a_pooler_in_transaction_mode_is_refused(new_database, tmp_path, round_robin):
    with run_pgbouncer(new_database(), pool_mode="transaction", server_round_robin=round_robin) as url:
        fill_pool(url, 2)
        env = build_environment(tmp_path, DATABASE_URL=url)
        assert (
            "pool_mode = session"
            in run_command(env, "service", "worker", "--queue", "short", check=False).stderr
        )
        finding = get_database_finding(env)
    assert finding["status"] == "problem" and "pool_mode = session" in finding["detail"]


def test_a_backup_of_an_empty_database_is_restored_behind_a_session_pooler(new_database, tmp_path):
    backup = tmp_path / "empty.zip"
    with run_pgbouncer(new_database(), pool_mode="session") as url:
        fill_pool(url, 4)
        env = build_environment(tmp_path / "data", DATABASE_URL=url)
        run_command(env, "backup", backup)
        with psycopg.connect(url, autocommit=True) as running_site:
            mark_in_use(running_site)
            assert "Stop Differentia" in run_command(env, "restore", backup, check=False).stderr
        run_command(env, "restore", backup)
        assert execute_sql(url, "SELECT count(*) FROM accounts_user") == [(0,)]


def test_a_role_without_schema_privileges_is_told_the_grant_that_it_needs(new_database, tmp_path):
    owner_url, role = new_database(), f"role_{secrets.token_hex(4)}"
    execute_sql(owner_url, f"CREATE ROLE {role} LOGIN PASSWORD 'secret'")
    env = build_environment(tmp_path, DATABASE_URL=make_conninfo(owner_url, user=role, password="secret"))
    assert "GRANT" in get_database_finding(env)["detail"]
    arguments = ["user", "add", "ada", "--role", "admin"]
    message = run_command(env, *arguments, check=False).stderr
    assert "Traceback" not in message
    execute_sql(owner_url, message[message.index("GRANT") :])
    run_command(env, *arguments)
