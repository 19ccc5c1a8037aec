from django.apps import AppConfig


class RegistryConfig(AppConfig):
    name = "annotation.registry"
    navigation = [("Models", "Model versions", "registry:list")]
