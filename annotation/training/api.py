from operator import attrgetter
from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.jobs.models import Job
from annotation.jobs.serializers import JobSerializer
from annotation.training.models import Schedule
from annotation.training.selectors import find_schedule, get_runs, list_schedules
from annotation.training.serializers import RetrainSerializer, ScheduleSerializer
from annotation.training.services.runs import start_retraining


class RunViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Job]):
    """Retraining runs. Each is a job, whose result has `version`, `passed`, `promoted` and `reason`."""

    role = Role.ADMIN
    queryset = get_runs()
    serializer_class = JobSerializer

    @extend_schema(request=RetrainSerializer, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        (serializer := RetrainSerializer(data=request.data)).is_valid(raise_exception=True)
        job = start_retraining(user=get_authenticated_user(request), **serializer.validated_data)
        return Response(JobSerializer(job).data, status=202)


class ScheduleViewSet(mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[Schedule]):
    """When each model retrains by itself."""

    role = Role.ADMIN
    queryset = Schedule.objects.none()
    serializer_class = ScheduleSerializer

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        schedules = sorted(list_schedules(), key=attrgetter("role"))
        page = self.paginate_queryset(schedules)
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    def get_object(self) -> Schedule:
        if schedule := find_schedule(self.kwargs["pk"]):
            return schedule
        raise Http404
