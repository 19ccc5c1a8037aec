from django.apps import AppConfig


class TrainingConfig(AppConfig):
    name = "annotation.training"
    navigation = [("Models", "Retraining", "training:home")]
