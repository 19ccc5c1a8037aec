"""The proposer's training data from analysts' feedback, which the studies app stores and deletes."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from annotation.training.models import FeedbackTask
from annotation.training.services.sources import purge_source


def create_feedback_task(
    hypothesis: str, positives: Sequence[str], negatives: Sequence[str], source: str
) -> FeedbackTask:
    return FeedbackTask.objects.create(
        hypothesis=hypothesis, positives=list(positives), negatives=list(negatives), source=source
    )


@transaction.atomic
def delete_feedback_tasks(tasks: QuerySet[FeedbackTask]) -> list[str]:
    """Delete `tasks` and the snapshots that hold them. Return the model versions trained on them."""
    sources = [task.feedback_source for task in tasks.only("pk")]
    tasks.delete()
    return list(dict.fromkeys(version for source in sources for version in purge_source(source)))
