from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from annotation.ui.read_options import ReadOptionsSerializer
from annotation.voting.forms import SETTING_NAMES, VOTING_CHANNELS
from annotation.voting.imports.uploads import IMPORTERS
from annotation.voting.models import Campaign
from annotation.voting.serializers.common import BaseSerializer
from annotation.voting.services.campaigns import create_campaign, update_campaign


class CampaignSerializer(serializers.ModelSerializer[Campaign]):
    channel = serializers.ChoiceField(VOTING_CHANNELS, required=False)

    class Meta:
        model = Campaign
        fields = ["id", "status", "is_default", "is_private", "spent", "created_at", *SETTING_NAMES]

    def create(self, fields: dict[str, Any]) -> Campaign:
        admin, status = self.context["request"].user, fields.pop("status", Campaign.Status.OPEN)
        campaign = create_campaign(created_by=admin, approved=status == Campaign.Status.OPEN, **fields)
        return update_campaign(campaign, admin, status=status)

    def update(self, campaign: Campaign, fields: dict[str, Any]) -> Campaign:
        return update_campaign(campaign, self.context["request"].user, **fields)


class AgreementSerializer(BaseSerializer):
    kind = serializers.CharField()
    topic = serializers.CharField(allow_blank=True)
    questions = serializers.IntegerField()
    alpha = serializers.FloatField(allow_null=True)


@extend_schema_serializer(component_name="WorkerFigures")
class WorkerStatisticsSerializer(BaseSerializer):
    gold_seen = serializers.IntegerField()
    gold_accuracy = serializers.FloatField(allow_null=True)
    agreement = serializers.FloatField(
        allow_null=True, help_text="The share of their votes that match the verdict."
    )
    median_seconds = serializers.FloatField(allow_null=True)
    hourly_pay = serializers.FloatField(allow_null=True)


class SummarySerializer(BaseSerializer):
    computed_at = serializers.DateTimeField()
    questions = serializers.IntegerField()
    open = serializers.IntegerField()
    decided = serializers.IntegerField()
    review = serializers.IntegerField()
    withdrawn = serializers.IntegerField()
    gold = serializers.IntegerField()
    votes = serializers.IntegerField()
    votes_per_verdict = serializers.FloatField(allow_null=True)
    votes_expected = serializers.IntegerField(help_text="The estimated number of remaining votes.")
    votes_at_most = serializers.IntegerField()
    earned = serializers.DecimalField(max_digits=14, decimal_places=4)
    paid = serializers.DecimalField(max_digits=14, decimal_places=4, help_text="In batches marked paid.")
    owed = serializers.DecimalField(max_digits=14, decimal_places=4)
    agreement = AgreementSerializer(many=True)
    agreement_by_topic = AgreementSerializer(many=True)
    workers = serializers.DictField(child=WorkerStatisticsSerializer(), help_text="By user id.")


@extend_schema_serializer(component_name="Added")
class QuestionIdsSerializer(BaseSerializer):
    ids = serializers.ListField(child=serializers.IntegerField())


class ProlificExportSerializer(ReadOptionsSerializer):
    file = serializers.FileField()
    roles = label_separator = None  # type: ignore[assignment]


class CampaignImportSerializer(ProlificExportSerializer):
    what = serializers.ChoiceField(list(IMPORTERS))


@extend_schema_serializer(component_name="Matches")
class MatchCountsSerializer(BaseSerializer):
    matched = serializers.IntegerField()
    ended = serializers.IntegerField(help_text="Returned, rejected, timed out or screened out.")
    unmatched = serializers.IntegerField()


@extend_schema_serializer(component_name="Excluded")
class ExcludedCountSerializer(BaseSerializer):
    excluded = serializers.IntegerField()
