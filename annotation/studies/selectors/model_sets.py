"""Resolve the stored models of a study or benchmark on the worker that runs its job."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from annotation.registry.models import ModelVersion
from annotation.registry.selectors import resolve_model
from annotation.studies.models import Study
from inference.errors import InputError
from inference.runtime import ROLES, ModelSet


def get_study_models(study: Study) -> ModelSet:
    """Return the models that were active when `study` started."""
    return resolve_model_set(study.model_set or {})


def resolve_model_set(model_set: Mapping[str, Any]) -> ModelSet:
    """Return `model_set` with each retrained model's path on this worker.

    The stored path is that of another worker's copy. Raises InputError if a version's files were pruned.
    """
    models = ModelSet.from_dict(model_set)
    for role in ROLES:
        model = getattr(models, role)
        match = re.fullmatch(r"v(\d{1,9})", model.revision or "")
        version = ModelVersion.objects.filter(pk=int(match[1]), role=role).first() if match else None
        if version and version.key in model.name:
            if version.pruned_at:
                raise InputError(f"This study used {version}, whose files were deleted. Repeat the study.")
            models = replace(models, **{role: resolve_model(version)})
    return models
