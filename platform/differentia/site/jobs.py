from datetime import timedelta

from django.utils import timezone

from annotation.jobs.registry import register_periodic_task
from differentia.site.models import Submission

SUBMISSION_RETENTION = timedelta(days=30)


@register_periodic_task(24 * 3600)
def delete_old_submissions() -> None:
    Submission.objects.filter(created_at__lt=timezone.now() - SUBMISSION_RETENTION).delete()
