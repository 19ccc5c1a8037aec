from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "annotation.accounts"
    navigation = [("Manage", "People", "accounts:people")]
