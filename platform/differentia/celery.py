"""The Celery app: `celery -A differentia.celery worker -Q short,models,training`."""

import os

from celery import Celery

TICK_INTERVAL_SECONDS = 5

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "differentia.settings")

app = Celery("differentia", include=["annotation.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.add_defaults(
    lambda: {
        "task_default_queue": "short",
        "task_ignore_result": True,
        "worker_prefetch_multiplier": 1,
        "beat_schedule": {
            "tick": {
                "task": "jobs.tick",
                "schedule": TICK_INTERVAL_SECONDS,
                "options": {"expires": 4 * TICK_INTERVAL_SECONDS},
            }
        },
    }
)
# Without this, the web server's threads would each find an unconfigured app.
app.set_default()
