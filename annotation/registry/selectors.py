"""Reads of model versions, and of which ones are active."""

import re
from dataclasses import replace

from filelock import FileLock

from annotation.registry.models import ModelVersion, Promotion
from annotation.registry.storage import get_local_directory
from inference.errors import InputError
from inference.paths import get_data_directory
from inference.runtime import Model, ModelSet, get_base_models, write_promoted_models


def get_active_versions() -> dict[str, ModelVersion]:
    """Return the active version of each role, in one query. A missing role uses its base model."""
    promotions = Promotion.objects.filter(undone_at=None).order_by("role", "-id").distinct("role")
    return {row.role: row.version for row in promotions.select_related("version") if row.version}


def load_active_models() -> ModelSet:
    """Return the models for a job. Call it once per job, so that a promotion only affects later jobs.

    It also refreshes this machine's copy of the active versions, which commands and the Python API read
    without the database.
    """
    # Without the lock, a slow reader could overwrite a newer copy with an older one.
    with FileLock(get_data_directory() / "models" / "promoted.lock"):
        promoted_models = {role: resolve_model(version) for role, version in get_active_versions().items()}
        write_promoted_models(promoted_models)
    return replace(get_base_models(), **promoted_models)


def resolve_model(version: ModelVersion) -> Model:
    """Return a loadable reference to `version`, whose files are downloaded if storage is remote."""
    return Model(str(get_local_directory(version)), f"v{version.pk}")


def find_version(name: str) -> ModelVersion:
    """Return the version whose number is `name`, such as "3" or "v3". Raise InputError if there is none."""
    number = name.strip().lower().removeprefix("v")
    version = (
        ModelVersion.objects.filter(pk=int(number)).first() if re.fullmatch("[0-9]{1,18}", number) else None
    )
    if version is None:
        raise InputError(f"There is no version {name!r}. `differentia models list` shows their numbers.")
    return version
