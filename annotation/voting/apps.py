from django.apps import AppConfig


class VotingConfig(AppConfig):
    name = "annotation.voting"
    navigation = [
        ("Crowd", "Vote", "voting:home"),
        ("Crowd", "Review", "voting:review"),
        ("Crowd", "Campaigns", "voting:campaigns"),
    ]
