from django.apps import AppConfig
from django.db.models.signals import post_delete, pre_delete


class LabellingConfig(AppConfig):
    name = "annotation.labelling"
    navigation = [("Analyse", "Labelling", "labelling:list")]

    def ready(self) -> None:
        from annotation.labelling import models
        from annotation.labelling.services import lifecycle, step_requests
        from annotation.voting.signals import verdicts_changed

        verdicts_changed.connect(step_requests.handle_verdicts_changed)
        pre_delete.connect(lifecycle.handle_project_deletion, models.Project)
        post_delete.connect(lifecycle.release_campaign, models.Project)
        pre_delete.connect(lifecycle.handle_run_deletion, models.LabelRun)
