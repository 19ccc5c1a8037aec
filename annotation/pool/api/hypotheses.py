from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.pool.models import Hypothesis
from annotation.pool.selectors.counters import apply_live_counters
from annotation.pool.selectors.search import search_hypotheses
from annotation.pool.serializers import (
    AdviceSerializer,
    BulkActionSerializer,
    BulkOutcomeSerializer,
    HistorySerializer,
    HypothesisEditSerializer,
    HypothesisFilterSerializer,
    HypothesisSerializer,
    NewHypothesisSerializer,
    WordingSerializer,
    validate_data,
)
from annotation.pool.services import bulk
from annotation.pool.services.advice import request_advice
from annotation.pool.services.generation import add_and_generate
from annotation.pool.services.hypotheses import add_hypothesis, edit_hypothesis
from inference.errors import InputError


@extend_schema_view(list=extend_schema(parameters=[HypothesisFilterSerializer]))
class HypothesisViewSet(viewsets.ReadOnlyModelViewSet[Hypothesis]):
    """Claims about one text, such as "is about sports"."""

    role = Role.CURATOR
    queryset = Hypothesis.objects.none()
    serializer_class = HypothesisSerializer

    def get_queryset(self) -> QuerySet[Hypothesis]:
        if self.action == "list":
            return search_hypotheses(**validate_data(HypothesisFilterSerializer, self.request.query_params))
        return Hypothesis.objects.all()

    def get_object(self) -> Hypothesis:
        return apply_live_counters([super().get_object()])[0]

    def list(self, request: Request) -> Response:
        page = apply_live_counters(self.paginate_queryset(self.get_queryset()) or [])
        return self.get_paginated_response(HypothesisSerializer(page, many=True).data)

    @extend_schema(request=NewHypothesisSerializer, responses={201: HypothesisSerializer})
    def create(self, request: Request) -> Response:
        """Add one and start generating its samples. `job` is the job to poll."""
        values = validate_data(NewHypothesisSerializer, request.data)
        should_generate, count, campaign = (values.pop(name) for name in ("generate", "count", "campaign"))
        if should_generate:
            hypothesis = add_and_generate(
                user=get_authenticated_user(request), count=count, campaign=campaign, **values
            )
        else:
            hypothesis = add_hypothesis(user=get_authenticated_user(request), **values)
            hypothesis.refresh_from_db()
        return Response(HypothesisSerializer(hypothesis).data, status=201)

    @extend_schema(request=HypothesisEditSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Rewording one that people have judged retires it, and returns a new hypothesis with another id."""
        hypothesis = self.get_object()
        values = validate_data(HypothesisEditSerializer, request.data, partial=True)
        return Response(
            HypothesisSerializer(edit_hypothesis(hypothesis, get_authenticated_user(request), **values)).data
        )

    @extend_schema(request=BulkActionSerializer, responses=BulkOutcomeSerializer)
    @action(detail=False, methods=["post"], url_path="bulk")
    def act(self, request: Request) -> Response:
        """Generate or send samples for, stop, tag, untag, retire or restore one hypothesis or many."""
        values = validate_data(BulkActionSerializer, request.data)
        ids = set(values.pop("ids"))
        hypotheses = Hypothesis.objects.filter(pk__in=ids)
        if unknown_ids := ids - set(hypotheses.values_list("pk", flat=True)):
            raise InputError(f"There is no hypothesis {min(unknown_ids)}.")
        result = bulk.apply_action(hypotheses=hypotheses, user=get_authenticated_user(request), **values)
        return Response(BulkOutcomeSerializer(result).data)

    @extend_schema(request=WordingSerializer, responses=AdviceSerializer)
    @action(detail=False, methods=["post"])
    def advice(self, request: Request) -> Response:
        """Suggestions for a wording. Near-duplicates and contrasts come as the results of two jobs."""
        text = validate_data(WordingSerializer, request.data)["text"]
        return Response(AdviceSerializer(request_advice(text, get_authenticated_user(request))).data)

    @extend_schema(responses=HistorySerializer(many=True))
    @action(detail=True)
    def history(self, request: Request, pk: str) -> Response:
        """The changes to a hypothesis and its samples, newest first."""
        changes: Any = self.get_object().history.select_related("user").order_by("-pk")
        return self.get_paginated_response(HistorySerializer(self.paginate_queryset(changes), many=True).data)
