from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "annotation.studies"
    navigation = [
        ("Analyse", "Studies", "studies:list"),
        ("Analyse", "Data sets", "studies:datasets"),
        ("Analyse", "Checks by people", "studies:checks"),
    ]
