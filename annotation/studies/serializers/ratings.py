from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotation.studies.models import RatingRound
from annotation.studies.selectors.ratings import compute_system_ratings


class SystemRatingSerializer(serializers.Serializer[Any]):
    system = serializers.CharField()
    tasks = serializers.IntegerField()
    outputs = serializers.IntegerField()
    rated = serializers.IntegerField()
    top_5_a = serializers.IntegerField()
    top_5_a_or_b = serializers.IntegerField()
    top_1_a = serializers.IntegerField()


class RatingRoundSummarySerializer(serializers.ModelSerializer[RatingRound]):
    class Meta:
        model = RatingRound
        fields = ["id", "name", "owner", "campaign", "created_at"]


class RatingRoundSerializer(RatingRoundSummarySerializer):
    systems = serializers.SerializerMethodField()

    class Meta(RatingRoundSummarySerializer.Meta):
        fields = [*RatingRoundSummarySerializer.Meta.fields, "systems"]

    @extend_schema_field(SystemRatingSerializer(many=True))
    def get_systems(self, rating_round: RatingRound) -> list[dict[str, Any]]:
        return list(map(asdict, compute_system_ratings(rating_round)))


class StartedRatingRoundSerializer(RatingRoundSerializer):
    notes = serializers.ListField(child=serializers.CharField(), help_text="What was left out of the file.")

    class Meta(RatingRoundSerializer.Meta):
        fields = [*RatingRoundSerializer.Meta.fields, "notes"]


class NewRatingRoundSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="A table of task, system, rank, description and reference.")
    name = serializers.CharField(max_length=200, required=False)
