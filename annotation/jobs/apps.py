from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class JobsConfig(AppConfig):
    name = "annotation.jobs"
    navigation = [("Manage", "Jobs", "jobs:list")]

    def ready(self) -> None:
        autodiscover_modules("jobs")
