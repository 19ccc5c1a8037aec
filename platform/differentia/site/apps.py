from importlib import import_module

from django.apps import AppConfig
from django.db.backends.signals import connection_created

from differentia.stack.keepalives import configure_connection


class SiteConfig(AppConfig):
    name = "differentia.site"

    def ready(self) -> None:
        # Any process that has Django may start a job.
        import_module("differentia.celery")
        connection_created.connect(configure_connection)
