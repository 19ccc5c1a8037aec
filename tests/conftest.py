"""Gives the tests a data directory of their own, a real PostgreSQL, small real models and a browser."""

import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path

import django
import pytest

DATA_DIRECTORY = Path(tempfile.mkdtemp(prefix="differentia tests "))
SMALL_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
IS_XDIST_WORKER = "PYTEST_XDIST_WORKER" in os.environ
# The prefixes of the xdist groups whose tests start servers, or export or train models.
SLOW_GROUPS = (
    "annotation-label_studio",
    "annotation-training",
    "differentia",
    "inference-endpoints",
    "inference-runtime",
    "inference-training",
)

# The tests must never reach a developer's own install.
for name in set(os.environ) - {"DIFFERENTIA_CACHE_DIR", "DIFFERENTIA_POSTGRES_BIN"}:
    if name.startswith(("DIFFERENTIA_", "LABEL_STUDIO_", "DATABASE_URL", "CELERY_BROKER_URL")):
        del os.environ[name]
os.environ.update(
    DJANGO_SETTINGS_MODULE="differentia.settings",
    DIFFERENTIA_DATA_DIR=str(DATA_DIRECTORY),
    DIFFERENTIA_PROPOSER_MODEL=SMALL_LANGUAGE_MODEL,
    DIFFERENTIA_GENERATOR_MODEL=SMALL_LANGUAGE_MODEL,
    DIFFERENTIA_VERIFIER_MODEL="MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33",
    DIFFERENTIA_PAIRWISE_MODEL="google/flan-t5-small",
)
if IS_XDIST_WORKER:
    os.environ["OMP_NUM_THREADS"] = "1"  # Each core already has a process.
# Without cached bytecode, each of the tests' many subprocesses would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
gc.set_threshold(50_000)  # As the commands do.
django.setup()

pytest_plugins = ["support.browser", "support.randomness", "support.users"]


def pytest_configure():
    from django.conf import settings
    from django.core.servers.basehttp import WSGIRequestHandler
    from hypothesis import settings as property_settings

    # In this process, `run_jobs` replaces the workers. Tests of the whole stack use the real broker.
    settings.CELERY_BROKER_URL = "memory://"
    settings.CELERY_BROKER_TRANSPORT_OPTIONS = {}
    # The threads of `live_server` would keep connections open, which blocks dropping the test database.
    settings.DATABASES["default"]["CONN_MAX_AGE"] = 0
    # Otherwise each of its responses on an open connection waits 40 ms for the client's delayed ACK.
    WSGIRequestHandler.disable_nagle_algorithm = True
    # Otherwise WhiteNoise indexes all static files again for each new test client.
    settings.WHITENOISE_AUTOREFRESH = True
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    property_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
    property_settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    # With this set, pytest-django would load a worker's settings before this file gives it a data directory.
    del os.environ["DJANGO_SETTINGS_MODULE"]
    os.environ["PYTHONHASHSEED"] = "0"  # Fixes the iteration order of sets in the workers.


def pytest_unconfigure():
    gc.unfreeze()  # Otherwise torch prints leak warnings at exit.
    shutil.rmtree(DATA_DIRECTORY, ignore_errors=True)


def get_xdist_group(item):
    """Return the name under which tests share a worker: their directory, for its models and servers."""
    path = item.path.relative_to(Path(__file__).parent)
    # The end-to-end tests share nothing, and each takes long.
    return "-".join(path.parts if path.parent.name == "differentia" else path.parent.parts)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(get_xdist_group(item)))
    yield
    if IS_XDIST_WORKER:
        # Longest first, so that no worker starts a slow group when the others have almost finished.
        items.sort(key=lambda item: not get_xdist_group(item).startswith(SLOW_GROUPS))


def pytest_collection_finish(session):
    # `unload_models` collects garbage, which takes a second unless it can skip the imported libraries.
    gc.freeze()
    # Hypothesis looks for the owner of its generator with `gc.get_referrers`, which skips them too.
    session.config.addinivalue_line("filterwarnings", "ignore:It looks like `register_random`")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    from django.conf import settings

    from differentia.stack.layout import DATABASE_NAME
    from differentia.stack.postgres import run_postgres
    from support.clusters import copy_migrated_cluster
    from support.stack import execute_sql

    copy_migrated_cluster(DATA_DIRECTORY)
    settings.DATABASES["default"]["TEST"]["TEMPLATE"] = DATABASE_NAME
    with run_postgres(DATA_DIRECTORY) as url:
        # A vacuum would change the order of new rows and the query plans at an arbitrary time.
        execute_sql(url, "ALTER SYSTEM SET autovacuum = off")
        execute_sql(url, "SELECT pg_reload_conf()")
        yield


@pytest.fixture(autouse=True)
def _reset_shared_state():
    from django.core.cache import cache

    yield
    cache.clear()
    shutil.rmtree(DATA_DIRECTORY / "models", ignore_errors=True)


@pytest.fixture
def run_jobs(db):
    """Return a function that runs the queued jobs in this process and, with `check`, asserts success."""
    from annotation.jobs.execution import run_job
    from annotation.jobs.models import Job

    def run_queued_jobs(check=True):
        finished_jobs = []
        while job := Job.objects.filter(status="queued").order_by("id").first():
            assert run_job(job.pk)
            job = Job.objects.filter(pk=job.pk).first() or job
            assert not (check and job.error), job.error
            finished_jobs.append(job)
        return finished_jobs

    return run_queued_jobs
