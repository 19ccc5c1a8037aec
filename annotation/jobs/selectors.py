from django.db.models import QuerySet

from annotation.accounts.models import User
from annotation.jobs.models import Job


def list_visible_jobs(user: User) -> QuerySet[Job]:
    """Return the jobs that `user` may read, without their arguments and checkpoint, which may be large."""
    return Job.objects.filter_visible_to(user).defer("arguments", "checkpoint")
