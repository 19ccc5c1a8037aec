"""Removes a deleted source of samples, such as a data set, from the runs that hold it."""

from annotation.db.advisory_locks import acquire_shared_transaction_lock
from annotation.jobs.services import cancel_job
from annotation.registry.storage import delete_stored_directory
from annotation.training.selectors import get_runs, list_versions_trained_on
from annotation.training.services.run_files import get_run_prefix

# A run holds this lock from reading its data until it has recorded their sources.
SNAPSHOT_LOCK = "training snapshot"


def purge_source(source: str) -> list[str]:
    """Cancel the runs whose snapshots hold texts of `source`, and delete their files.

    Return the names of the versions that were already trained on it. Call it in the transaction that
    deletes the texts, so that no run can read them afterwards.
    """
    acquire_shared_transaction_lock(SNAPSHOT_LOCK)
    for job in get_runs().filter(checkpoint__facts__sources__contains=[source]):
        cancel_job(job)
        delete_stored_directory(get_run_prefix(job.checkpoint["key"]))
    return list_versions_trained_on(source)
