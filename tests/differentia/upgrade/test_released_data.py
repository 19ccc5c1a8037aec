"""A data directory and a backup of release 0.1.0 open whole, and give the answers that it gave.

That release (commit 5bb636a) wrote all three fixtures. Never regenerate them with a later one.
- data-0.1.0.tar.xz is its data directory, with the WAL reset to save space. The contents are generated:
  finished studies with a check and a scoring, pool samples with votes, a rating round, a paid campaign with
  two Prolific participants, a schedule, queued jobs, and a promoted verifier tuned from tiny random weights.
- backup-0.1.0.zip is `differentia backup` of that directory.
- expected-0.1.0.json holds its API responses, and then its results for some queued jobs, in float32.
"""

import csv
import json
import tarfile
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import psycopg
import pytest
from psycopg import sql

from differentia.stack.backup.manifest import STORED_FILES, TABLES, Manifest
from differentia.stack.postgres import run_postgres
from support.fault_injection import SETTINGS
from support.processes import build_environment, run_command
from support.stack import execute_sql

DATA_ARCHIVE = Path(__file__).with_name("data-0.1.0.tar.xz")
BACKUP = Path(__file__).with_name("backup-0.1.0.zip")
EXPECTED = json.loads(Path(__file__).with_name("expected-0.1.0.json").read_text())
# The output of the queued `studies.score` job, whose study uses the promoted verifier.
SCORES_PATH = "/api/scorings/2/rows/"
# The (table, column) pairs that a migration changes or removes on purpose. A rename needs no entry.
MIGRATED_COLUMNS = {("voting_campaign", "open_to_all"), ("voting_enrolment", "last_lease")}
# Django derives their rows from the models' names.
DERIVED_TABLES = {"auth_permission", "django_content_type"}
COLUMNS_QUERY = """
    SELECT attrelid, attnum, relname, attname FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
    WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped"""


@dataclass
class Install:
    data_directory: Path
    # The current (table, column) of each released (table, column).
    current_names: dict
    # The COPY lines of each released table, before any job has run.
    table_lines: dict[str, set[bytes]]
    stored_files: dict[str, bytes]
    report: dict


def list_columns(url):
    """Return (table, column) by (table oid, column number), which a rename preserves."""
    return {(oid, number): (table, column) for oid, number, table, column in execute_sql(url, COLUMNS_QUERY)}


def list_released_tables():
    """Yield (name, columns to compare, their COPY lines) for each table of the backup."""
    with ZipFile(BACKUP) as archive:
        for table in Manifest.read_archive(archive).tables:
            if table.name not in DERIVED_TABLES:
                columns = [name for name in table.columns if (table.name, name) not in MIGRATED_COLUMNS]
                lines = archive.read(TABLES + table.name).splitlines()
                rows = [dict(zip(table.columns, line.split(b"\t"), strict=True)) for line in lines]
                yield table.name, columns, {b"\t".join(row[name] for name in columns) for row in rows}


def dump_tables(url, current_names):
    table_lines = {}
    with psycopg.connect(url) as database:
        for table, columns, _ in list_released_tables():
            names = [current_names[table, column] for column in columns]
            statement = sql.SQL("COPY {} ({}) TO STDOUT").format(
                sql.Identifier(names[0][0]), sql.SQL(", ").join(sql.Identifier(column) for _, column in names)
            )
            with database.cursor().copy(statement) as copy:
                table_lines[table] = set(b"".join(copy).splitlines())
    return table_lines


def inspect_install(data_directory, url, current_names, crawl):
    table_lines, media = dump_tables(url, current_names), data_directory / "media"
    files = {str(path.relative_to(media)): path.read_bytes() for path in media.rglob("*") if path.is_file()}
    env = build_environment(
        data_directory,
        PYTHONPATH=SETTINGS["PYTHONPATH"],
        DIFFERENTIA_PRECISION="float32",
        DIFFERENTIA_DEVICE="cpu",
    )
    arguments = list(EXPECTED["api_responses"]), list(EXPECTED["job_results"]), SCORES_PATH, crawl
    script = f"from support.upgrade import print_report; print_report(*{arguments!r})"
    result = run_command(env, "shell", "--no-imports", "-c", script)
    report = json.loads(result.stdout) | {"log": result.stderr}
    return Install(data_directory, current_names, table_lines, files, report)


@pytest.fixture(scope="module")
def migrated_install(tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("migrated") / "data"
    with tarfile.open(DATA_ARCHIVE) as archive:
        archive.extractall(data_directory, filter="tar")
    with run_postgres(data_directory) as url:
        released_columns = list_columns(url)
        run_command(build_environment(data_directory), "migrate")
        current_columns = list_columns(url)
        current_names = {names: current_columns.get(key) for key, names in released_columns.items()}
        return inspect_install(data_directory, url, current_names, crawl=True)


@pytest.fixture(scope="module")
def restored_install(tmp_path_factory, migrated_install):
    data_directory = tmp_path_factory.mktemp("restored") / "data"
    with run_postgres(data_directory) as url:
        run_command(build_environment(data_directory), "restore", BACKUP)
        return inspect_install(data_directory, url, migrated_install.current_names, crawl=False)


@pytest.fixture(params=["migrated_install", "restored_install"])
def install(request):
    return request.getfixturevalue(request.param)


def remove_new_keys(actual, expected):
    """Return the JSON value `actual` without the keys that `expected` lacks, at any depth."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: remove_new_keys(actual[key], expected[key]) for key in actual if key in expected}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(remove_new_keys, actual, expected, strict=True))
    return actual


def test_every_stored_value_and_file_is_unchanged(install):
    for table, _, released_lines in list_released_tables():
        assert released_lines <= install.table_lines[table], table
    with ZipFile(BACKUP) as archive:
        names = [name for name in archive.namelist() if name.startswith(STORED_FILES)]
        assert install.stored_files == {name.removeprefix(STORED_FILES): archive.read(name) for name in names}


def test_the_api_returns_the_released_responses(install):
    for path, expected in EXPECTED["api_responses"].items():
        assert remove_new_keys(install.report["api_responses"][path], expected) == expected, path


def test_queued_jobs_run_and_return_the_released_results(install):
    assert remove_new_keys(install.report["job_results"], EXPECTED["job_results"]) == EXPECTED["job_results"]


def test_the_promoted_verifier_gives_the_released_scores(install):
    assert Path(install.report["verifier_directory"]).resolve().is_relative_to(install.data_directory)
    rows = csv.DictReader(install.report["scores_csv"].splitlines())
    scores = [float(row["score: is about sports"]) for row in rows]
    assert scores == pytest.approx(EXPECTED["scores"], abs=2e-4)  # The export has four decimals.


def test_the_arguments_of_every_queued_job_fit_its_function(install):
    assert install.report["unrunnable_jobs"] == []


def test_every_linked_page_opens_without_writing(migrated_install):
    pages = migrated_install.report["pages"]
    assert {url: status for url, status in pages.items() if status != 200} == {}, migrated_install.report[
        "log"
    ]
    assert len(pages) > 60


def test_every_route_answers_a_get_without_writing(migrated_install):
    routes = migrated_install.report["routes"]
    # Id 1 may not exist (404), a route may need a parameter (400) or take only a POST (405), or it redirects.
    failures = {path: status for path, status in routes.items() if status not in {200, 302, 400, 404, 405}}
    assert failures == {}, migrated_install.report["log"]
    assert routes["/api/studies/1/"] == routes["/api/campaigns/1/"] == routes["/jobs/1/progress/"] == 200


def test_no_form_can_overwrite_a_newer_value_unnoticed(migrated_install):
    problems = migrated_install.report["form_problems"]
    assert not problems, "\n".join(problems)
