"""Takes the snapshot that a run trains on."""

from annotation.pool.selectors.verified import iter_verified_samples
from annotation.registry.models import ModelRole
from annotation.registry.services import lock_registry
from annotation.training.models import SplitAssignment
from annotation.training.selectors import apply_role_holdout, build_snapshot, list_feedback_tasks
from inference.training.snapshot import Snapshot


def create_pool_snapshot(role: str = ModelRole.VERIFIER) -> tuple[Snapshot, list[str]]:
    """Return a snapshot and the sources of its texts, and store its splits for all later snapshots."""
    samples, feedback = list(iter_verified_samples()), list_feedback_tasks(role)
    snapshot = build_snapshot(samples, feedback)
    assignments = [
        SplitAssignment(hypothesis=hypothesis, split=split)
        for hypothesis, split in snapshot.split_by_hypothesis.items()
    ]
    with lock_registry():
        SplitAssignment.objects.bulk_create(
            assignments, 5000, update_conflicts=True, update_fields=["split"], unique_fields=["hypothesis"]
        )
    sources = {sample.source for sample in samples if sample.source}
    sources.update(*((task.source, task.feedback_source) for task in feedback))
    return apply_role_holdout(snapshot, role), sorted(sources)
