"""Finds the rows of other apps that own a question."""

from typing import Any

from django.db.models import ForeignKey, ManyToOneRel

from annotation.voting.models import Question

# Rows of these apps only mirror a question. A row of any other app means that it needs the verdict.
_MIRRORING_APPS = ("voting", "label_studio")


def list_owner_fields() -> list[ForeignKey[Any, Any]]:
    """Return the foreign keys to Question by which a row of another app owns it."""
    return [
        relation.field
        for relation in Question._meta.get_fields(include_hidden=True)
        if isinstance(relation, ManyToOneRel) and relation.field.model._meta.app_label not in _MIRRORING_APPS
    ]
