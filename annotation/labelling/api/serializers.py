"""The representations that several endpoints share."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema_field
from rest_framework import serializers

from annotation.labelling import selectors
from annotation.labelling.import_export.writers import CONTENT_TYPES
from annotation.labelling.models import Code

FORMAT_PARAMETER = OpenApiParameter("format", enum=list(CONTENT_TYPES), default="csv")
FILE_RESPONSES = {(200, name.partition(";")[0]): OpenApiTypes.BINARY for name in CONTENT_TYPES.values()}


def build_label_field(**options: Any) -> serializers.ChoiceField:
    return serializers.ChoiceField(["yes", "no"], **options)


class LabellingEstimateSerializer(serializers.Serializer[Any]):
    value = serializers.FloatField()
    low = serializers.FloatField(help_text="The lower bound of the 95% interval.")
    high = serializers.FloatField()


class LabellingQualitySerializer(serializers.Serializer[Any]):
    precision = LabellingEstimateSerializer(allow_null=True)
    recall = LabellingEstimateSerializer()
    f1 = LabellingEstimateSerializer()
    prevalence = LabellingEstimateSerializer()
    sample_size = serializers.IntegerField(help_text="Texts in the audit sample.")
    vote_error_rate = serializers.FloatField(help_text="Estimated from disagreements between voters.")


class CurrentQualitySerializer(LabellingQualitySerializer):
    version = serializers.IntegerField(help_text="Of the classifier that was audited.")
    is_current = serializers.BooleanField(help_text="False if the classifier was refitted since.")


class CodeCountsSerializer(serializers.Serializer[Any]):
    yes_rows = serializers.IntegerField()
    people_rows = serializers.IntegerField()
    training_votes = serializers.IntegerField()
    audit_votes = serializers.IntegerField()


class CodeSummarySerializer(serializers.ModelSerializer[Code]):
    status = serializers.SerializerMethodField()
    quality = serializers.SerializerMethodField()
    counts = CodeCountsSerializer(allow_null=True)

    class Meta:
        model = Code
        fields = ["id", "project", "name", "hypothesis", "status", "counts", "quality"]

    @extend_schema_field(serializers.ChoiceField(list(map(str, selectors.STATUS_LABELS))))
    def get_status(self, code: Code) -> str:
        return selectors.get_code_status(code)

    @extend_schema_field(CurrentQualitySerializer(allow_null=True))
    def get_quality(self, code: Code) -> dict[str, Any] | None:
        return selectors.get_current_quality(code)


class GuidelineContentSerializer(serializers.Serializer[Any]):
    definition = serializers.CharField(required=False, allow_blank=True)
    yes_examples = serializers.ListField(child=serializers.CharField(), required=False)
    no_examples = serializers.ListField(child=serializers.CharField(), required=False)
