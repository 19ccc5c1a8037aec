from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.studies import downloads
from annotation.studies.models import RatingRound
from annotation.studies.serializers.common import CSV_RESPONSE, validate_body
from annotation.studies.serializers.ratings import (
    NewRatingRoundSerializer,
    RatingRoundSerializer,
    RatingRoundSummarySerializer,
    StartedRatingRoundSerializer,
)
from annotation.studies.services.deletion import delete_rating_round
from annotation.studies.services.ratings import start_rating_round


class RatingRoundViewSet(viewsets.ReadOnlyModelViewSet[RatingRound]):
    """Blind A–D ratings of a benchmark's outputs. Nobody is asked before an admin opens the campaign."""

    role = Role.ANALYST
    queryset = RatingRound.objects.none()

    def get_queryset(self) -> QuerySet[RatingRound]:
        return RatingRound.objects.filter_visible_to(get_authenticated_user(self.request))

    def get_serializer_class(self) -> type[RatingRoundSummarySerializer]:
        return RatingRoundSummarySerializer if self.action == "list" else RatingRoundSerializer

    @extend_schema(request=NewRatingRoundSerializer, responses={201: StartedRatingRoundSerializer})
    def create(self, request: Request) -> Response:
        rating_round, notes = start_rating_round(
            get_authenticated_user(request), **validate_body(NewRatingRoundSerializer, request)
        )
        return Response({**RatingRoundSerializer(rating_round).data, "notes": notes}, status=201)

    def destroy(self, request: Request, pk: str) -> Response:
        delete_rating_round(self.get_object(), get_authenticated_user(request))
        return Response(status=204)

    @extend_schema(responses=CSV_RESPONSE)
    @action(detail=True)
    def rows(self, request: Request, pk: str) -> StreamingHttpResponse:
        return downloads.download_ratings(self.get_object())
