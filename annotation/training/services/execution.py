"""The steps of a run: snapshot, training, gate and a new version."""

import errno
import uuid
from dataclasses import asdict, replace
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from annotation.db.advisory_locks import hold_advisory_lock
from annotation.jobs.context import JobContext
from annotation.jobs.models import Job
from annotation.notifications.events import EventType
from annotation.notifications.services import emit_event
from annotation.registry.models import ModelVersion
from annotation.registry.selectors import get_active_versions, load_active_models
from annotation.registry.services import lock_registry, promote_version, prune_versions
from annotation.registry.storage import delete_stored_directory, get_storage_path, store_directory
from annotation.training.selectors import resolve_base_model
from annotation.training.services import run_files
from annotation.training.services.snapshots import create_pool_snapshot
from annotation.training.services.sources import SNAPSHOT_LOCK
from inference.errors import InputError
from inference.progress import scale_progress
from inference.runtime import Model, resolve_revision
from inference.training.config import Hyperparameters, TrainingConfig, TrainingResult
from inference.training.errors import DISK_FULL_MESSAGE, TrainingError, format_known_error
from inference.training.gate import Decision, decide_promotion
from inference.training.process import train_in_subprocess
from inference.training.readiness import describe_missing_data, describe_missing_evidence


def execute_run(
    context: JobContext, role: str, base: str, hyperparameters: Hyperparameters, *, promote: bool
) -> dict[str, Any]:
    """Do the steps that the checkpoint of `context` lacks, and return the job's result.

    Raise InputError if the pool has too little data, and TrainingError if training fails.
    """
    try:
        version = ModelVersion.objects.filter(key=context.checkpoint.get("key", "")).first()
        if version is None:
            # Deleting a data set also deletes the snapshots that hold it.
            if "snapshot" not in context.checkpoint or not default_storage.exists(
                context.checkpoint["snapshot"]
            ):
                base_model = resolve_revision(
                    resolve_base_model(role, base), scale_progress(context.report_progress, 0, 0)
                )
                with hold_advisory_lock(SNAPSHOT_LOCK):
                    _store_snapshot(context, role, base_model)
            version = _train_version(context, role, hyperparameters, promote)
    except (OSError, MemoryError, TrainingError) as error:
        message = format_known_error(error)
        if message == DISK_FULL_MESSAGE:
            # The subprocess reports only a message. With ENOSPC as the cause, the job waits and resumes.
            raise TrainingError(message) from OSError(errno.ENOSPC, message)
        if message:
            raise TrainingError(message) from error
        raise
    run_files.delete_run_files(version.key)
    prune_versions()
    Job.objects.filter(pk=context.job.pk).update(url=version.get_absolute_url())
    is_promoted = get_active_versions().get(role) == version
    result = {"version": version.pk, "passed": version.passed, "promoted": is_promoted}
    emit_event(
        EventType.RETRAINING_DONE,
        path=version.get_absolute_url(),
        data={"job": context.job.pk, "role": role, **result},
        key=version.key,
    )
    return {**result, "reason": version.reason}


def _store_snapshot(context: JobContext, role: str, base_model: Model) -> None:
    """Record the inputs of `context` in its checkpoint, so that every retry trains on the same ones."""
    context.report_progress(0, "Taking a snapshot of the verified pool")
    snapshot, sources = create_pool_snapshot(role)
    if message := describe_missing_data(role, snapshot):
        raise InputError(message)
    # The key is saved before any file, so that every file belongs to a job.
    key = context.checkpoint.get("key") or f"{role}-{uuid.uuid4().hex[:12]}"
    context.save_checkpoint({"key": key})
    path = f"{run_files.get_run_prefix(key)}snapshot.json"
    path = default_storage.save(path, ContentFile(snapshot.to_bytes()))
    digest = snapshot.compute_digest()
    context.save_checkpoint(
        {
            "key": key,
            "snapshot": path,
            "base": asdict(base_model),
            # Fields of the ModelVersion.
            "facts": {"snapshot_hash": digest, "data": snapshot.count_examples(), "sources": sources},
            "missing_evidence": describe_missing_evidence(role, snapshot),
        }
    )
    context.append_log(f"Snapshot {digest}, base model {base_model}.")


def _train_version(
    context: JobContext, role: str, hyperparameters: Hyperparameters, promote: bool
) -> ModelVersion:
    key = context.checkpoint["key"]
    baseline = get_active_versions().get(role)
    config = TrainingConfig(role, Model(**context.checkpoint["base"]), load_active_models(), hyperparameters)
    with run_files.restore_workspace(context, role) as workspace:
        workspace.config.write_bytes(config.to_bytes())
        progress = run_files.wrap_with_checkpoint_upload(
            context, workspace, scale_progress(context.report_progress, 0, 0.98)
        )
        result = train_in_subprocess(workspace, progress)
        context.report_progress(0.98, "Storing the version")
        try:
            files = store_directory(key, workspace.candidate)
        except OSError:
            delete_stored_directory(get_storage_path(key))
            raise
    with lock_registry():
        decision = _run_gate(role, baseline, result, context.checkpoint["missing_evidence"])
        version = ModelVersion.objects.create(
            role=role,
            key=key,
            files=files,
            base=f"{config.base.name}@{config.base.revision}",
            recipe=config.hyperparameters.to_stored_dict(),
            baseline=baseline,
            created_by=context.job.owner,
            losses=result.losses,
            share=result.interpolation_weight,
            hardware=result.hardware,
            measures=[asdict(metric) for metric in result.metrics],
            **context.checkpoint["facts"],
            **asdict(decision),
        )
        if decision.passed and promote:
            promote_version(version, by_gate=True)
    context.append_log(version.reason)
    return version


def _run_gate(
    role: str, baseline: ModelVersion | None, result: TrainingResult, missing_evidence: str
) -> Decision:
    attempt = ModelVersion.objects.filter(role=role, baseline=baseline, tested=True).count() + 1
    decision = decide_promotion(result.metrics, attempt, missing_evidence)
    if decision.passed and get_active_versions().get(role) != baseline:
        reason = "The active model changed during the run, so this one was not measured against it."
        return replace(decision, passed=False, reason=reason)
    return decision
