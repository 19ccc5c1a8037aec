from differentia.settings import *  # noqa: F403
from differentia.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "support.fault_injection"]
CELERY_BEAT_SCHEDULE = {"tick": {"task": "jobs.tick", "schedule": 1, "options": {"expires": 20}}}
ROOT_URLCONF = "support.fault_injection.urls"
