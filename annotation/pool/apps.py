from django.apps import AppConfig


class PoolConfig(AppConfig):
    name = "annotation.pool"
    navigation = [
        ("Curate", "Hypotheses", "pool:list"),
        ("Curate", "Samples", "pool:samples"),
        ("Curate", "Brainstorm", "pool:brainstorm"),
        ("Curate", "Import and export", "pool:exchange"),
    ]

    def ready(self) -> None:
        from annotation.pool.services.hypotheses import rename_writer
        from annotation.voting.signals import worker_erased

        worker_erased.connect(rename_writer)
