from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.voting import exports
from annotation.voting.api.common import declare_campaign_filter, filter_by_query
from annotation.voting.models import PayoutBatch
from annotation.voting.serializers.common import CampaignFilterSerializer
from annotation.voting.serializers.payouts import PayoutBatchSerializer
from annotation.voting.services.payouts import set_batch_status


@declare_campaign_filter
class PayoutBatchViewSet(mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet[PayoutBatch]):
    """Creating a batch freezes what one Prolific study's participants, or all others, are owed."""

    role = Role.ADMIN
    queryset = PayoutBatch.objects.prefetch_related("payouts").order_by("pk")
    serializer_class = PayoutBatchSerializer

    def get_queryset(self) -> QuerySet[PayoutBatch]:
        return filter_by_query(super().get_queryset(), CampaignFilterSerializer, self.request)

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.BINARY})
    @action(detail=True)
    def file(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The batch as CSV. For a Prolific study it is in the form of Prolific's bulk bonuses."""
        return exports.download_batch(self.get_object())

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="mark-paid")
    def mark_paid(self, request: Request, pk: str) -> Response:
        """Record that the batch has been paid. This is final."""
        return self._set_status(PayoutBatch.Status.PAID)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def void(self, request: Request, pk: str) -> Response:
        """Record that the batch was not paid, so that its amounts can be batched again. This is final."""
        return self._set_status(PayoutBatch.Status.VOIDED)

    def _set_status(self, status: str) -> Response:
        batch = self.get_object()
        set_batch_status(batch, status, get_authenticated_user(self.request))
        return Response(PayoutBatchSerializer(batch).data)
