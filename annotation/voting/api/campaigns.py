from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.files import ReadOptions
from annotation.jobs.serializers import JobSerializer
from annotation.voting import exports
from annotation.voting.api.common import validate_data
from annotation.voting.imports.uploads import start_import
from annotation.voting.models import Campaign
from annotation.voting.selectors.payouts import get_campaign_balance
from annotation.voting.selectors.summaries import get_summary
from annotation.voting.serializers.campaigns import (
    CampaignImportSerializer,
    CampaignSerializer,
    ExcludedCountSerializer,
    MatchCountsSerializer,
    ProlificExportSerializer,
    QuestionIdsSerializer,
    SummarySerializer,
)
from annotation.voting.serializers.questions import EventSerializer, QuestionSpecListSerializer
from annotation.voting.services.campaigns import delete_campaign
from annotation.voting.services.gold import add_or_update_questions
from annotation.voting.services.prolific import exclude_unmatched, reconcile_export
from annotation.voting.services.questions import QuestionSpec


class CampaignViewSet(
    mixins.CreateModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
    viewsets.ReadOnlyModelViewSet[Campaign],
):
    """Questions under one rule and one budget. Setting `status` approves, pauses or closes a campaign.

    Only a campaign in which nobody has worked can be deleted.
    """

    role = Role.ADMIN
    queryset = Campaign.objects.order_by("pk")
    serializer_class = CampaignSerializer

    def perform_destroy(self, campaign: Campaign) -> None:
        delete_campaign(campaign)

    @extend_schema(responses=SummarySerializer)
    @action(detail=True)
    def summary(self, request: Request, pk: str) -> Response:
        """The dashboard's statistics. A large campaign's are cached; see `computed_at`."""
        campaign = self.get_object()
        summary, balance = get_summary(campaign), get_campaign_balance(campaign)
        statistics = {**summary.statistics, **balance._asdict(), "computed_at": summary.computed_at}
        return Response(SummarySerializer(statistics).data)

    @extend_schema(responses=EventSerializer(many=True))
    @action(detail=True)
    def events(self, request: Request, pk: str) -> Response:
        """The audit trail, newest first."""
        events: QuerySet[Any] = self.get_object().events.order_by("-pk")
        page: Any = self.paginate_queryset(events)
        return self.get_paginated_response(EventSerializer(page, many=True).data)

    @extend_schema(request=QuestionSpecListSerializer, responses={201: QuestionIdsSerializer})
    @action(detail=True, methods=["post"])
    def questions(self, request: Request, pk: str) -> Response:
        """Add questions: all of them, or none. A gold question's texts are never added twice."""
        campaign, body = self.get_object(), validate_data(QuestionSpecListSerializer, request.data)
        specs = [
            QuestionSpec(**fields, author_id=request.user.pk if fields.get("gold_answer") else None)
            for fields in body["questions"]
        ]
        return Response(
            {"ids": add_or_update_questions(campaign, specs, get_authenticated_user(request).pk)}, status=201
        )

    @extend_schema(request=CampaignImportSerializer, responses={202: JobSerializer})
    @action(detail=True, methods=["post"], url_path="import", parser_classes=[MultiPartParser])
    def import_file(self, request: Request, pk: str) -> Response:
        """Check a file of questions or votes, and start importing it."""
        campaign, body = self.get_object(), validate_data(CampaignImportSerializer, request.data)
        job = start_import(
            campaign,
            body["what"],
            body["file"],
            get_authenticated_user(request),
            ReadOptions.from_mapping(body),
        )
        return Response(JobSerializer(job).data, status=202)

    @extend_schema(
        parameters=[OpenApiParameter("name", str, "path", enum=list(exports.EXPORTERS))],
        responses={(200, "text/csv"): OpenApiTypes.BINARY},
    )
    @action(detail=True, url_path=r"export/(?P<name>\w+)")
    def export(self, request: Request, pk: str, name: str) -> StreamingHttpResponse:
        """A CSV file. `payout` previews the Prolific bonuses and records nothing; pay from a batch."""
        return exports.download_export(self.get_object(), name)

    @extend_schema(request=ProlificExportSerializer, responses=MatchCountsSerializer)
    @action(detail=True, methods=["post"], url_path="check-prolific", parser_classes=[MultiPartParser])
    def check_prolific(self, request: Request, pk: str) -> Response:
        """Match the participants against Prolific's demographic export, and store their statuses."""
        campaign, body = self.get_object(), validate_data(ProlificExportSerializer, request.data)
        counts = reconcile_export(
            campaign, body["file"], get_authenticated_user(request), ReadOptions.from_mapping(body)
        )
        return Response(counts._asdict())

    @extend_schema(request=None, responses=ExcludedCountSerializer)
    @action(detail=True, methods=["post"], url_path="exclude-unmatched")
    def exclude_unmatched(self, request: Request, pk: str) -> Response:
        """Exclude the participants whose ids Prolific does not list."""
        return Response({"excluded": exclude_unmatched(self.get_object(), get_authenticated_user(request))})
