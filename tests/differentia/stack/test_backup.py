import json
import stat
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from zipfile import ZipFile

import psycopg
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from annotation.jobs.storage import delete_file
from annotation.label_studio.encryption import decrypt_token
from differentia.stack.backup.manifest import STORED_FILES
from differentia.stack.backup.restore import open_backup
from differentia.stack.backup.save import save_backup
from differentia.stack.postgres import run_postgres
from inference.errors import InputError
from support.clusters import copy_migrated_cluster
from support.fault_injection import call_seed_function
from support.processes import build_environment, run_command
from support.stack import execute_sql


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("backup") / "source"
    copy_migrated_cluster(data_directory)
    call_seed_function(build_environment(data_directory), "create_history()")
    return data_directory


@pytest.fixture(scope="module")
def backup(source):
    run_command(build_environment(source), "backup", source.parent / "saved.zip")
    return source.parent / "saved.zip"


def dump_database(url):
    """Return every row, the position of every sequence, and every constraint."""
    tables = execute_sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    queries = [
        f'SELECT to_jsonb(row)::text FROM "{name}" row' for (name,) in tables if "migrations" not in name
    ]
    queries.append("SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = 'public'")
    queries.append(
        "SELECT conname, contype FROM pg_constraint"
        " WHERE connamespace = 'public'::regnamespace AND contype <> 'n'"
    )
    with psycopg.connect(url, options="-c timezone=UTC") as database:
        return {query: set(database.execute(query)) for query in queries}


def dump_install(data_directory):
    files = [
        data_directory / "secret_key",
        data_directory / "models" / "promoted.json",
        *(data_directory / "media").rglob("*.*"),
    ]
    with run_postgres(data_directory) as url:
        return dump_database(url), {path.relative_to(data_directory): path.read_bytes() for path in files}


def copy_with_changes(backup, target, changes):
    with ZipFile(backup) as original, ZipFile(target, "w") as copy:
        for name, content in ({name: original.read(name) for name in original.namelist()} | changes).items():
            if content is not None:
                copy.writestr(name, content)
    return target


def test_a_backup_is_private_and_overwrites_nothing(source, backup):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "--overwrite" in run_command(build_environment(source), "backup", backup, check=False).stderr


def test_a_file_that_is_deleted_during_a_backup_is_still_in_it(transactional_db, tmp_path):
    name, deletions = default_storage.save("waiting.csv", ContentFile(b"rows")), []

    def delete_in_thread():
        delete_file(name)
        connection.close()

    with ThreadPoolExecutor(1) as executor:

        def start_deletion(fraction, message):
            if not deletions:
                deletions.append(executor.submit(delete_in_thread))
                wait(deletions, timeout=0.5)

        save_backup(tmp_path / "saved.zip", start_deletion)
        deletions[0].result()
    with ZipFile(tmp_path / "saved.zip") as archive:
        assert archive.read(STORED_FILES + name) == b"rows"
    assert not default_storage.exists(name)


def test_a_missing_data_directory_is_not_backed_up(tmp_path):
    result = run_command(build_environment(tmp_path / "typo"), "backup", tmp_path / "saved.zip", check=False)
    assert "nothing to back up" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.services
def test_a_round_trip_through_external_services_preserves_everything(
    source, backup, new_database, s3_settings, tmp_path
):
    external_env = build_environment(tmp_path / "external", DATABASE_URL=new_database(), **s3_settings)
    run_command(external_env, "restore", backup)
    assert dump_database(external_env["DATABASE_URL"]) == dump_install(source)[0]
    assert list((tmp_path / "external" / "media").iterdir()) == []
    promoted = json.loads((tmp_path / "external" / "models" / "promoted.json").read_text())
    weights = tmp_path / "external" / "models" / promoted["verifier"]["folder"] / "model.safetensors"
    assert weights.read_bytes() == (source / "media" / "models" / "tuned" / "model.safetensors").read_bytes()

    run_command(external_env, "backup", tmp_path / "again.zip")
    copy_migrated_cluster(tmp_path / "embedded")
    run_command(build_environment(tmp_path / "embedded"), "restore", tmp_path / "again.zip")
    assert dump_install(tmp_path / "embedded") == dump_install(source)


def test_a_plaintext_token_in_an_old_backup_is_encrypted_on_restore(tmp_path):
    backup = Path(__file__).parents[1] / "upgrade" / "backup-0.1.0.zip"
    with ZipFile(backup) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    manifest["migrations"].remove(["label_studio", "0002_sealed_token"])
    (table,) = (entry for entry in manifest["tables"] if entry["name"] == "label_studio_connection")
    table["columns"][table["columns"].index("sealed_token")] = "token"
    row = {"id": "1", "url": "http://127.0.0.1:1", "token": "a-token", "is_local": "f", "prompted": "f"}
    row |= {"tried_at": r"\N", "synced_at": r"\N"}
    rows = "\t".join(row.get(column, "") for column in table["columns"]) + "\n"
    changes = {"manifest.json": json.dumps(manifest), "tables/label_studio_connection": rows}

    run_command(
        build_environment(tmp_path / "new"),
        "restore",
        copy_with_changes(backup, tmp_path / "first.zip", changes),
    )
    with run_postgres(tmp_path / "new") as url:
        ((ciphertext,),) = execute_sql(url, "SELECT sealed_token FROM label_studio_connection")
    assert decrypt_token(ciphertext, (tmp_path / "new" / "secret_key").read_text()) == "a-token"


def test_replacing_an_install_needs_the_option_and_is_atomic(source, backup, tmp_path):
    env, saved = build_environment(source), dump_install(source)
    with run_postgres(source) as url:
        execute_sql(url, "UPDATE accounts_user SET username = 'later' WHERE username = '007'")
        (source / "media" / "later.txt").touch()
        changed = dump_install(source)
        assert "--replace" in run_command(env, "restore", backup, check=False).stderr
        with psycopg.connect(url):
            assert "Stop Differentia" in run_command(env, "restore", backup, "--replace", check=False).stderr
        orphans = copy_with_changes(backup, tmp_path / "orphans.zip", {"tables/voting_question": b""})
        assert "as it was" in run_command(env, "restore", orphans, "--replace", check=False).stderr
        assert dump_install(source) == changed

        run_command(env, "restore", backup, "--replace")
        assert dump_install(source) == saved


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"manifest.json": None}, "not a backup"),
        ({"manifest.json": "[]"}, "not a backup"),
        ({"manifest.json": '{"format": 2}'}, "later release"),
        ({"tables/voting_vote": None}, "lacks tables/voting_vote"),
        ({"files/models/tuned/config.json": None}, "lacks some of its files"),
        ({"files/../outside.txt": "text"}, "does not belong"),
    ],
)
def test_an_incomplete_archive_is_refused(backup, tmp_path, changes, message):
    with (
        pytest.raises(InputError, match=message),
        open_backup(copy_with_changes(backup, tmp_path / "a.zip", changes)),
    ):
        pass


def test_a_corrupted_archive_is_refused(backup, tmp_path):
    backup_bytes = backup.read_bytes()
    corrupted_copies = [
        backup_bytes[:offset] + bytes([backup_bytes[offset] ^ 255]) + backup_bytes[offset + 1 :]
        for offset in (0, 40, len(backup_bytes) // 2)
    ]
    for content in (b"", backup_bytes[:-100], *corrupted_copies):
        (tmp_path / "a.zip").write_bytes(content)
        with pytest.raises(InputError, match=r"damaged|cut short"), open_backup(tmp_path / "a.zip"):
            pass
