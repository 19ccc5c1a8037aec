from django.apps import AppConfig


class ExplanationsConfig(AppConfig):
    name = "annotation.explanations"
    navigation = [("Analyse", "Explanations", "explanations:home")]

    def ready(self) -> None:
        from annotation.explanations.services.samples import delete_quoting_explanations
        from annotation.pool.services.samples import samples_deleting

        samples_deleting.connect(delete_quoting_explanations)
