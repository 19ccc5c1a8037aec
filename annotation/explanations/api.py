from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.generics import RetrieveAPIView, get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.explanations import serializers
from annotation.explanations.export import build_export_response
from annotation.explanations.models import Batch, Judging, SampleExplanation
from annotation.explanations.services.batches import delete_batch, start_batch
from annotation.explanations.services.judgings import start_judging
from annotation.explanations.services.samples import start_near_misses, start_sample_explanation
from annotation.files.options import OPTION_HELP, ReadOptions
from annotation.jobs.serializers import JobSerializer
from annotation.pool.models import Hypothesis, Sample
from annotation.ui.pagination import ApiPagination
from inference.explain.results import parse_statements


class BatchViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Batch]):
    """Explain why statements are false. Post them, follow the job, then read `statements`."""

    role = Role.ANALYST
    queryset = Batch.objects.none()
    serializer_class = serializers.BatchSerializer

    def get_queryset(self) -> QuerySet[Batch]:
        return (
            Batch.objects.filter_visible_to(get_authenticated_user(self.request))
            .select_related("job")
            .prefetch_related("judgings")
        )

    @extend_schema(request=serializers.NewBatchSerializer, responses={201: serializers.BatchSerializer})
    def create(self, request: Request) -> Response:
        (serializer := serializers.NewBatchSerializer(data=request.data)).is_valid(raise_exception=True)
        values = {name: value for name, value in serializer.validated_data.items() if name not in OPTION_HELP}
        texts = values.pop("statements")
        premises = [premise or values["premise"] for premise in values.pop("premises") or [""] * len(texts)]
        batch = start_batch(
            get_authenticated_user(request),
            statements=parse_statements(texts, premises, values["true"]),
            read_options=ReadOptions.from_mapping(serializer.validated_data),
            **values,
        )
        return Response(serializers.BatchSerializer(batch).data, status.HTTP_201_CREATED)

    def perform_destroy(self, instance: Batch) -> None:
        delete_batch(instance)

    @extend_schema(responses=serializers.ExplainedStatementSerializer(many=True))
    @action(detail=True)
    def statements(self, request: Request, pk: str) -> Response:
        """The statements in input order. A `result` is null until the job has explained it."""
        paginator = ApiPagination()
        page = paginator.paginate_queryset(self.get_object().items.all(), request)
        return paginator.get_paginated_response(
            serializers.ExplainedStatementSerializer(page, many=True).data
        )

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=True)
    def export(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The finished explanations, as CSV."""
        return build_export_response(self.get_object())

    @extend_schema(request=serializers.NewJudgingSerializer, responses={201: serializers.JudgingSerializer})
    @action(detail=True, methods=["post"])
    def judge(self, request: Request, pk: str) -> Response:
        """Have people compare these explanations with another method's, and rate the instantiations."""
        batch = self.get_object()
        (serializer := serializers.NewJudgingSerializer(data=request.data)).is_valid(raise_exception=True)
        judging = start_judging(batch, get_authenticated_user(request), **serializer.validated_data)
        return Response(serializers.JudgingSerializer(judging).data, status.HTTP_201_CREATED)


class JudgingView(RetrieveAPIView[Judging]):
    """The shares of the votes so far, with Fleiss' kappa."""

    role = Role.ANALYST
    queryset = Judging.objects.none()
    serializer_class = serializers.JudgingSerializer

    def get_queryset(self) -> QuerySet[Judging]:
        return Judging.objects.filter(
            batch__in=Batch.objects.filter_visible_to(get_authenticated_user(self.request))
        )


class SampleExplanationView(APIView):
    """Why a sample may not satisfy its hypothesis. Post to ask, and get to read."""

    role = Role.CURATOR

    @extend_schema(responses=serializers.SampleExplanationSerializer)
    def get(self, request: Request, pk: int) -> Response:
        explanation = get_object_or_404(SampleExplanation, sample__pk=pk)
        return Response(serializers.SampleExplanationSerializer(explanation).data)

    @extend_schema(request=None, responses={202: serializers.SampleExplanationSerializer})
    def post(self, request: Request, pk: int) -> Response:
        explanation = start_sample_explanation(
            get_object_or_404(Sample, pk=pk), get_authenticated_user(request)
        )
        return Response(serializers.SampleExplanationSerializer(explanation).data, status.HTTP_202_ACCEPTED)


class NearMissesView(APIView):
    """Edit up to five verified positives so that they should no longer hold, and send them to voting."""

    role = Role.CURATOR

    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        job = start_near_misses(get_object_or_404(Hypothesis, pk=pk), get_authenticated_user(request))
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)
