"""Checks that need no service."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import psutil

from differentia.stack import layout
from differentia.stack.doctor.device import check_device
from differentia.stack.doctor.findings import Finding
from inference.errors import InputError
from inference.paths import get_cache_directory, get_data_directory
from inference.runtime import ROLES, Model, current_models, get_model_directory
from inference.runtime.model_files import is_downloaded

GB = 1e9
# PostgreSQL stops when it cannot add a segment to its log.
MIN_FREE_BYTES = 0.1 * GB
RECOMMENDED_FREE_BYTES = 10 * GB
RECOMMENDED_MEMORY_BYTES = 8 * GB


def check_machine() -> Iterator[Finding]:
    yield _check_directory("data directory", get_data_directory(), "DIFFERENTIA_DATA_DIR")
    yield _check_directory("cache directory", get_cache_directory(), "DIFFERENTIA_CACHE_DIR")
    key = get_data_directory() / layout.SECRET_KEY
    if os.access(key, os.R_OK) and key.stat().st_mode & 0o077:
        yield Finding("secret key", "warning", "Other users may read it.", f"Run: chmod 600 '{key}'")
    yield _check_memory()
    yield check_device()
    yield from _check_models()


def _check_directory(subject: str, directory: Path, variable: str) -> Finding:
    existing_ancestor = next(path for path in (directory, *directory.parents) if os.access(path, os.F_OK))
    if not (existing_ancestor.is_dir() and os.access(existing_ancestor, os.W_OK | os.X_OK)):
        remedy = f"Run as its owner, or set {variable} to a directory of yours."
        return Finding(
            subject, "problem", f"{existing_ancestor} is not a directory that you can write to.", remedy
        )
    free_bytes = shutil.disk_usage(existing_ancestor).free
    detail = f"{directory}, with {free_bytes / GB:.1f} GB free."
    if free_bytes < MIN_FREE_BYTES:
        return Finding(
            subject, "problem", f"The disk is full: {detail}", "Free some space. Work then resumes."
        )
    if free_bytes < RECOMMENDED_FREE_BYTES:
        return Finding(subject, "warning", detail, "Free some space: models and training take about 10 GB.")
    return Finding(subject, "ok", detail)


def _check_memory() -> Finding:
    total_bytes = psutil.virtual_memory().total
    detail = f"{total_bytes / GB:.0f} GB of memory and {os.cpu_count()} cores."
    if total_bytes < RECOMMENDED_MEMORY_BYTES:
        remedy = "The default models need 8 GB. Choose smaller ones, as docs/models.md shows."
        return Finding("machine", "warning", detail, remedy)
    return Finding("machine", "ok", detail)


def _check_models() -> Iterator[Finding]:
    try:
        models = current_models()
    except InputError as error:
        yield Finding("models", "problem", "The choice of models cannot be read.", str(error))
        return
    for role in ROLES:
        # `check_endpoints` covers the others.
        if not (model := getattr(models, role)).endpoint:
            yield _check_model(role, model)


def _check_model(role: str, model: Model) -> Finding:
    try:
        if Path(model.name).is_absolute():
            get_model_directory(model)
        elif not is_downloaded(model):
            return Finding(role, "ok", f"{model} will be downloaded at its first use.")
    except InputError as error:
        remedy = f"Correct DIFFERENTIA_{role.upper()}_MODEL, or promote another version."
        return Finding(role, "problem", str(error), remedy)
    return Finding(role, "ok", f"{model} is on this machine.")
