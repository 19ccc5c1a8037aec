from typing import Any

from django.db import migrations

from annotation.label_studio.encryption import decrypt_token as unseal
from annotation.label_studio.encryption import encrypt_token as seal


def seal_tokens(apps: Any, _: object) -> None:
    for connection in apps.get_model("label_studio", "Connection").objects.exclude(sealed_token=""):
        connection.sealed_token = seal(connection.sealed_token)
        connection.save()


def unseal_tokens(apps: Any, _: object) -> None:
    for connection in apps.get_model("label_studio", "Connection").objects.all():
        connection.sealed_token = unseal(connection.sealed_token)
        connection.save()


class Migration(migrations.Migration):
    dependencies = [("label_studio", "0001_initial")]

    operations = [
        migrations.RenameField("connection", "token", "sealed_token"),
        migrations.RunPython(seal_tokens, unseal_tokens),
    ]
