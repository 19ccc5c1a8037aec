from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.labelling import selectors
from annotation.labelling.api.serializers import FILE_RESPONSES, FORMAT_PARAMETER
from annotation.labelling.import_export import downloads
from annotation.labelling.models import LabelRun, RunClassifier
from annotation.labelling.services import runs
from annotation.studies.models import Dataset
from annotation.studies.serializers.common import validate_body


class RunClassifierSerializer(serializers.ModelSerializer[RunClassifier]):
    class Meta:
        model = RunClassifier
        fields = ["name", "hypothesis", "version"]


class LabelRunSerializer(serializers.ModelSerializer[LabelRun]):
    classifiers = RunClassifierSerializer(many=True)

    class Meta:
        model = LabelRun
        fields = [
            "id",
            "project",
            "dataset",
            "text_column",
            "classifiers",
            "job",
            "created_at",
            "finished_at",
        ]


class NewLabelRunSerializer(serializers.Serializer[Any]):
    project = serializers.IntegerField()
    dataset = serializers.IntegerField()
    text_column = serializers.CharField(default="", allow_blank=True)


class LabelRunViewSet(viewsets.ReadOnlyModelViewSet[LabelRun]):
    """A labelling project's classifiers, applied to another data set."""

    role = Role.ANALYST
    queryset = LabelRun.objects.none()
    serializer_class = LabelRunSerializer

    def get_queryset(self) -> QuerySet[LabelRun]:
        return selectors.get_visible_runs(get_authenticated_user(self.request)).prefetch_related(
            "classifiers"
        )

    @extend_schema(request=NewLabelRunSerializer, responses={201: LabelRunSerializer})
    def create(self, request: Request) -> Response:
        data, user = validate_body(NewLabelRunSerializer, request), get_authenticated_user(request)
        project = get_object_or_404(selectors.get_visible_projects(user), pk=data["project"])
        dataset = get_object_or_404(Dataset.objects.filter_visible_to(user), pk=data["dataset"])
        run = runs.start_run(project, user, dataset, data["text_column"])
        return Response(LabelRunSerializer(run).data, status=201)

    @extend_schema(parameters=[FORMAT_PARAMETER], responses=FILE_RESPONSES)
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponseBase:
        """The run's data set, with a label, probability and source for each hypothesis."""
        return downloads.download_run(self.get_object(), request.query_params.get("format", "csv"))
