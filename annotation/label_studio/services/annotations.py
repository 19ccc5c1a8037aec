"""Diffs remote annotations against the stored ones, and records the new, edited and deleted ones."""

from collections.abc import Mapping, Sequence

from annotation.label_studio.client.schemas import RemoteAnnotation, RemoteTask
from annotation.label_studio.models import Annotation, Project, Task
from annotation.label_studio.report import SyncReport
from annotation.label_studio.services.votes import VoteRecorder, build_external_id
from annotation.voting.services.locks import lock_campaign

type TaskPairs = Sequence[tuple[Task, RemoteTask]]
type AnnotationIndex = dict[tuple[int, str], Annotation]  # By task id and reference.

MUTABLE_FIELDS = [
    "remote_task_id",
    "choice",
    "seconds",
    "outcome",
    "updated_at",
    "deleted",
    "retraction",
    "noticed_at",
]


def sync_annotations(
    project: Project,
    pairs: TaskPairs,
    account_emails: Mapping[int, str],
    report: SyncReport,
    *,
    is_live_listing: bool,
) -> bool:
    """Record the changed annotations in `pairs`, and return whether there were any. It is idempotent.

    Only a live listing can delete an annotation or revert an edit, since an export file may be outdated.
    """
    with lock_campaign(project.campaign_id) as campaign:
        rows = Annotation.objects.filter(task__in=[task.pk for task, _ in pairs])
        stored = {(row.task_id, row.reference): row for row in rows}
        changed = _find_changed_annotations(project, pairs, stored, is_live_listing)
        moved = _update_remote_task_ids(pairs, stored, is_live_listing)
        deleted = _find_deleted_annotations(pairs, stored) if is_live_listing else []
        if changed or deleted:
            recorder = VoteRecorder(campaign, project, {task.pk for task, _ in pairs}, account_emails, report)
            for row, remote in changed:
                recorder.record_annotation(row, remote)
            for row in deleted:
                recorder.record_deletion(row)
            recorder.flush_votes()
        modified_rows = {
            (row.task_id, row.reference): row for row in [*(row for row, _ in changed), *moved, *deleted]
        }
        Annotation.objects.bulk_create(
            modified_rows.values(),
            update_conflicts=True,
            unique_fields=["task", "reference"],
            update_fields=MUTABLE_FIELDS,
        )
    if not is_live_listing:
        report.add_count("known", sum(len(remote.annotations) for _, remote in pairs) - len(changed))
    return bool(changed or deleted)


def _find_changed_annotations(
    project: Project, pairs: TaskPairs, stored: AnnotationIndex, is_live_listing: bool
) -> list[tuple[Annotation, RemoteAnnotation]]:
    """Return the new and edited annotations in creation order. New rows are also added to `stored`."""
    changed = []
    for task, remote_task in pairs:
        for remote in remote_task.annotations:
            row = stored.get((task.pk, remote.reference))
            if row is None:
                row = stored[task.pk, remote.reference] = Annotation(
                    task=task,
                    reference=remote.reference,
                    account=build_external_id(project, remote),
                    created_at=remote.created_at,
                )
            elif not _has_changed(row, remote, is_live_listing):
                continue
            row.updated_at = remote.updated_at
            changed.append((row, remote))
    return sorted(changed, key=lambda pair: (pair[1].created_at, pair[1].id))


def _has_changed(row: Annotation, remote: RemoteAnnotation, is_live_listing: bool) -> bool:
    if is_live_listing:
        return row.deleted or remote.updated_at != row.updated_at
    return not row.deleted and remote.updated_at > row.updated_at


def _update_remote_task_ids(
    pairs: TaskPairs, stored: AnnotationIndex, is_live_listing: bool
) -> list[Annotation]:
    """Set each annotation's remote task, whose listing alone can show its deletion. Return changed rows."""
    moved = []
    for task, remote_task in pairs:
        if is_live_listing or remote_task.id == task.remote_id:
            for remote in remote_task.annotations:
                row = stored[task.pk, remote.reference]
                if row.remote_task_id != remote_task.id:
                    row.remote_task_id = remote_task.id
                    moved.append(row)
    return moved


def _find_deleted_annotations(pairs: TaskPairs, stored: AnnotationIndex) -> list[Annotation]:
    listed_references = {
        (task.pk, remote.id): {annotation.reference for annotation in remote.annotations}
        for task, remote in pairs
    }
    return [
        row
        for row in stored.values()
        if row.remote_task_id is not None
        and not row.deleted
        and row.reference not in listed_references.get((row.task_id, row.remote_task_id), {row.reference})
    ]
