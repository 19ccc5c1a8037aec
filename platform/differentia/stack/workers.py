"""Celery's workers and beat, with the options that the jobs need."""

import os
import signal
import socket
import threading
import time
import warnings
from collections.abc import Sequence

from celery import signals
from celery.exceptions import SecurityWarning
from celery.worker import state
from django.db.models import F

from annotation.jobs.models import Job, Status
from differentia.celery import app
from differentia.stack.acks import patch_failed_acks
from differentia.stack.children import SHUTDOWN_TIMEOUT_SECONDS
from differentia.stack.liveness import BEAT, register_process

SHORT_QUEUE_THREADS = 4
# CPU priority: pages and short jobs, then model jobs, then training.
NICENESS = {"short": 0, "models": 3, "training": 6}


def run_worker(queues: Sequence[str]) -> None:
    if set(queues) == {"short"}:
        # Celery acknowledges for a thread only between messages, so a tight prefetch would stall a burst.
        pool = {"pool": "threads", "concurrency": SHORT_QUEUE_THREADS, "prefetch_multiplier": 8}
    else:
        # Models stay loaded between jobs and use every core, and CUDA cannot be forked.
        pool = {"pool": "solo", "concurrency": 1, "prefetch_multiplier": 1}

    def handle_worker_ready(**_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _begin_shutdown)
        register_process(queues)
        os.nice(min(NICENESS[queue] for queue in queues))

    _disable_celery_logging_setup()
    # Its warning against root is about pickled messages, which this app does not accept.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    signals.worker_ready.connect(handle_worker_ready)
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # They would break the log's lines.
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # They would import every view into a worker that serves none.
    # Workers share no state except the job table.
    app.conf.worker_enable_remote_control = False
    # No task is acknowledged late, so this only suppresses a warning whenever the broker restarts.
    app.conf.worker_cancel_long_running_tasks_on_connection_loss = True
    patch_failed_acks(app.connection_for_read().get_transport_cls())
    worker = app.Worker(
        hostname=f"{os.getpid()}@{socket.gethostname()}",
        queues=list(queues),
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
        **pool,
    )
    worker.start()
    raise SystemExit(worker.exitcode)


def run_beat() -> None:
    _disable_celery_logging_setup()
    signals.beat_init.connect(lambda **_: register_process([BEAT]), weak=False)
    # This scheduler keeps no file: the periodic tasks' due times are in the database.
    app.Beat(scheduler="celery.beat:Scheduler", quiet=True, redirect_stdouts=False).run()


def _disable_celery_logging_setup() -> None:
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Django has set it up.


def _begin_shutdown(*_: object) -> None:
    # Celery takes no more messages, and this is its exit status.
    state.should_stop = 0  # type: ignore[assignment]
    threading.Thread(target=_release_jobs_and_exit, name="stop", daemon=True).start()


def _release_jobs_and_exit() -> None:
    """Celery would wait hours for a training run. Another worker resumes it from its checkpoint."""
    deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS - 2
    while state.reserved_requests and time.monotonic() < deadline:
        time.sleep(0.05)
    try:
        job_ids = [request.args[0] for request in list(state.active_requests) if request.name == "jobs.run"]
        # A requested shutdown does not count towards the job's MAX_ATTEMPTS.
        Job.objects.filter(pk__in=job_ids, status=Status.RUNNING, attempts__gt=0).update(
            attempts=F("attempts") - 1
        )
    finally:
        os._exit(0)
