from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.jobs.serializers import JobSerializer
from annotation.studies import downloads
from annotation.studies.core.exports import CONTENT_TYPES
from annotation.studies.models import Dataset, Scoring, Study
from annotation.studies.serializers.common import CSV_RESPONSE, SharingSerializer, validate_body
from annotation.studies.serializers.studies import (
    LockedStudySerializer,
    NewScoringSerializer,
    NewStudySerializer,
    OwnHypothesisSerializer,
    ScoringSerializer,
    StudySerializer,
    StudySummarySerializer,
)
from annotation.studies.services import datasets, studies
from annotation.studies.services.deletion import delete_study


class StudyViewSet(viewsets.ReadOnlyModelViewSet[Study]):
    """Comparisons, audits, shifts, clusters and scores. Poll a study until its `status` is final."""

    role = Role.ANALYST
    queryset = Study.objects.none()

    def get_queryset(self) -> QuerySet[Study]:
        if self.action == "destroy":
            return Study.objects.filter_visible_or_locked(get_authenticated_user(self.request))
        studies = Study.objects.filter_visible_to(get_authenticated_user(self.request))
        return studies.defer_large_fields() if self.action == "list" else studies

    def get_serializer_class(self) -> type[StudySummarySerializer]:
        return StudySummarySerializer if self.action == "list" else StudySerializer

    @extend_schema(request=NewStudySerializer, responses={201: StudySerializer})
    def create(self, request: Request) -> Response:
        values, user = validate_body(NewStudySerializer, request), get_authenticated_user(request)
        dataset = get_object_or_404(Dataset.objects.filter_visible_to(user), pk=values.pop("dataset"))
        return Response(self.get_serializer(studies.start_study(dataset, user, values)).data, status=201)

    @extend_schema(request=SharingSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        datasets.update_resource(
            study := self.get_object(),
            get_authenticated_user(request),
            **validate_body(SharingSerializer, request),
        )
        return Response(self.get_serializer(study).data)

    def destroy(self, request: Request, pk: str) -> Response:
        delete_study(self.get_object(), get_authenticated_user(request))
        return Response(status=204)

    @extend_schema(responses=LockedStudySerializer(many=True))
    @action(detail=False)
    def locked(self, request: Request) -> Response:
        """Studies of a data set that is no longer shared: yours, or of your data. You may delete them."""
        page = self.paginate_queryset(
            Study.objects.filter_locked(get_authenticated_user(request)).defer_large_fields()
        )
        return self.get_paginated_response(LockedStudySerializer(page, many=True).data)

    @extend_schema(request=None, responses={201: StudySerializer})
    @action(detail=True, methods=["post"])
    def repeat(self, request: Request, pk: str) -> Response:
        """Run it again as a new study, with the models that are active now."""
        return Response(
            self.get_serializer(studies.rerun_study(self.get_object(), get_authenticated_user(request))).data,
            status=201,
        )

    @extend_schema(request=OwnHypothesisSerializer, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def hypotheses(self, request: Request, pk: str) -> Response:
        """Test a hypothesis of your own. When the job is done, it is in the study's result."""
        values = validate_body(OwnHypothesisSerializer, request)
        job = studies.start_hypothesis_test(self.get_object(), get_authenticated_user(request), **values)
        return Response(JobSerializer(job).data, status=202)

    @extend_schema(
        parameters=[OpenApiParameter("format", enum=list(CONTENT_TYPES), default="html")],
        responses={(200, content_type): OpenApiTypes.BINARY for content_type in CONTENT_TYPES.values()},
    )
    @action(detail=True)
    def export(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The result as a self-contained report, a table or JSON."""
        return downloads.download_report(
            self.get_object(), get_authenticated_user(request), request.query_params.get("format", "html")
        )

    @extend_schema(responses=CSV_RESPONSE)
    @action(detail=True)
    def rows(self, request: Request, pk: str) -> StreamingHttpResponse:
        """For an audit, the rows that go against a shortcut; for clusters, every row with its cluster."""
        return downloads.download_rows(self.get_object(), get_authenticated_user(request))


class ScoringViewSet(viewsets.ReadOnlyModelViewSet[Scoring]):
    """Every row of a study's data set, scored by one description."""

    role = Role.ANALYST
    queryset = Scoring.objects.none()
    serializer_class = ScoringSerializer

    def get_queryset(self) -> QuerySet[Scoring]:
        return Scoring.objects.filter(
            study__in=Study.objects.filter_visible_to(get_authenticated_user(self.request))
        ).defer("scores")

    @extend_schema(request=NewScoringSerializer, responses={201: ScoringSerializer})
    def create(self, request: Request) -> Response:
        values, user = validate_body(NewScoringSerializer, request), get_authenticated_user(request)
        study = get_object_or_404(Study.objects.filter_visible_to(user), pk=values["study"])
        return Response(
            ScoringSerializer(studies.start_scoring(study, user, values["description"])).data, status=201
        )

    @extend_schema(responses=CSV_RESPONSE)
    @action(detail=True)
    def rows(self, request: Request, pk: str) -> StreamingHttpResponse:
        return downloads.download_scored_rows(self.get_object(), get_authenticated_user(request))
