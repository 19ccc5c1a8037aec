from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.jobs.models import Job
from annotation.jobs.selectors import list_visible_jobs
from annotation.jobs.serializers import JobSerializer
from annotation.jobs.services import cancel_job, retry_job


class JobViewSet(viewsets.ReadOnlyModelViewSet[Job]):
    """Background work. Poll a job until `finished` is true."""

    role = Role.ANALYST
    queryset = Job.objects.none()
    serializer_class = JobSerializer

    def get_queryset(self) -> QuerySet[Job]:
        return list_visible_jobs(get_authenticated_user(self.request))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        cancel_job(job := self.get_object())
        return Response(JobSerializer(job).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        retry_job(job := self.get_object())
        return Response(JobSerializer(job).data)
