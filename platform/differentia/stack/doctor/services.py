"""Checks of the database, broker, storage and workers."""

import ipaddress
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from differentia.environment import SecuritySettings, StorageSettings
from differentia.stack import layout
from differentia.stack.doctor.findings import Finding, summarize_error
from differentia.stack.locks import is_locked
from differentia.stack.session import get_pending_migrations, is_embedded, is_new_install, open_database
from inference.errors import InputError
from inference.paths import get_data_directory

START_REMEDY = "Start it: differentia up"


def check_services() -> Iterator[Finding]:
    try:
        yield _check_public_url(settings.PUBLIC_URL)
    except InputError as error:
        yield Finding("settings", "problem", str(error), "Correct it. docs/settings.md lists the settings.")
        return
    if is_new_install():
        yield Finding("database", "warning", "None has been created in this data directory.", START_REMEDY)
        return
    try:
        with open_database(migrate=False):
            yield from _check_with_database()
    except (InputError, OSError) as error:
        remedy = "Correct that, and run this again." if is_embedded() else "Correct that, or DATABASE_URL."
        yield Finding("database", "problem", str(error), remedy)


def _check_with_database() -> Iterator[Finding]:
    yield _check_database()
    yield _check_storage()
    if StorageSettings.load().s3_bucket and not SecuritySettings.load().secret_key.get_secret_value():
        remedy = "If you run several machines, give them all the same DIFFERENTIA_SECRET_KEY."
        yield Finding("secret key", "warning", "It is known to this machine alone.", remedy)
    if pending := get_pending_migrations():
        with transaction.atomic():
            # Fails if the role may not create the tables.
            connection.connection.execute("CREATE TABLE differentia_doctor ()")
            transaction.set_rollback(True)
        remedy = "Make a backup, then run: differentia migrate"
        yield Finding("schema", "problem", f"Migrations not yet applied: {len(pending)}.", remedy)
        return
    yield _check_broker()
    yield from _check_workers()
    yield _check_jobs()


def _check_public_url(url: str) -> Finding:
    parts = urlsplit(url)
    is_loopback = parts.hostname == "localhost"
    with suppress(ValueError):
        is_loopback = ipaddress.ip_address(parts.hostname or "").is_loopback
    if parts.scheme == "http" and not is_loopback:
        remedy = "Put a TLS proxy in front, and set DIFFERENTIA_PUBLIC_URL to its https address."
        return Finding("address", "warning", f"Passwords reach {url} unencrypted.", remedy)
    return Finding("address", "ok", f"Links start with {url}.")


def _check_database() -> Finding:
    version, size, connection_count, max_connections = connection.connection.execute(
        "SELECT current_setting('server_version'), pg_size_pretty(pg_database_size(current_database())),"
        " (SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL),"
        " current_setting('max_connections')::int"
    ).fetchone()
    kind = "Embedded" if is_embedded() else "External"
    detail = f"{kind} PostgreSQL {version}, holding {size}, "
    detail += f"with {connection_count} of {max_connections} connections in use."
    if connection_count > 0.85 * max_connections:
        return Finding("database", "warning", detail, "Raise max_connections, or run fewer web processes.")
    return Finding("database", "ok", detail)


def _check_storage() -> Finding:
    bucket = StorageSettings.load().s3_bucket
    location = f"the bucket {bucket}" if bucket else settings.MEDIA_ROOT
    try:
        name = default_storage.save("doctor.txt", ContentFile(b"Written by differentia doctor."))
        default_storage.open(name).close()
        default_storage.delete(name)
    except Exception as error:  # Each storage back end has its own exception classes.
        remedy = (
            "Check the bucket, its endpoint and the AWS_ keys."
            if bucket
            else "Check its owner and free space."
        )
        return Finding(
            "storage", "problem", f"Cannot keep a file in {location}: {summarize_error(error)}", remedy
        )
    return Finding("storage", "ok", f"Files are kept in {location}.")


def _check_broker() -> Finding:
    from differentia.celery import app

    with app.connection_for_write() as broker:
        # This form of the address hides the password.
        location = "the database" if settings.CELERY_BROKER_URL.startswith("pgmq:") else broker.as_uri()
        try:
            broker.ensure_connection(max_retries=0)
        except Exception as error:  # Each transport has its own exception classes.
            remedy = "Start it, or correct CELERY_BROKER_URL. Waiting jobs are safe meanwhile."
            return Finding("broker", "problem", f"Cannot reach {location}: {summarize_error(error)}", remedy)
    return Finding("broker", "ok", f"Queues are in {location}.")


def _check_workers() -> Iterator[Finding]:
    from differentia.stack.liveness import BEAT, count_live_processes

    process_counts = count_live_processes()
    if is_embedded() and not is_locked(get_data_directory() / layout.UP_LOCK):
        yield Finding("workers", "warning", "Differentia is not running.", START_REMEDY)
        return
    for service, count in process_counts.items():
        subject, command = (
            (BEAT, BEAT) if service == BEAT else (f"{service} queue", f"worker --queue {service}")
        )
        if count:
            yield Finding(subject, "ok", f"Processes running: {count}.")
        elif is_embedded():
            yield Finding(subject, "problem", "No process is running.", "The output of `up` says why.")
        else:
            yield Finding(subject, "problem", "No process is running.", f"Run: differentia service {command}")


def _check_jobs() -> Finding:
    from annotation.jobs.models import Job, Status

    failed_jobs = Job.objects.filter(status=Status.FAILED, finished_at__gt=timezone.now() - timedelta(days=1))
    if latest_job := failed_jobs.first():
        detail = f"Failed in the last day: {failed_jobs.count()}. The latest said: {latest_job.error[:300]!r}"
        remedy = f"Read its log and try it again at {settings.PUBLIC_URL}{latest_job.get_absolute_url()}"
        return Finding("jobs", "warning", detail, remedy)
    return Finding(
        "jobs", "ok", f"None failed in the last day. Unfinished: {Job.objects.filter_unfinished().count()}."
    )
