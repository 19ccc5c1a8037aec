from django.apps import AppConfig


class LabelStudioConfig(AppConfig):
    name = "annotation.label_studio"
    navigation = [("Crowd", "Label Studio", "label_studio:status")]

    def ready(self) -> None:
        from annotation.label_studio.services.campaigns import check_no_remote_tasks
        from annotation.voting.signals import campaign_deleting

        campaign_deleting.connect(check_no_remote_tasks)
