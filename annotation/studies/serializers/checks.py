from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotation.studies.models import Check
from annotation.studies.selectors.check_status import STATUSES, explain_question_count, get_check_status
from annotation.studies.selectors.checks import measure_checks
from annotation.studies.serializers.common import build_interval_field
from annotation.studies.services import checks
from inference.studies.check_sampling import MAX_QUESTIONS, MIN_QUESTIONS


class HumanEstimateSerializer(serializers.Serializer[Any]):
    accuracy = serializers.FloatField()
    interval = build_interval_field()


class MeasuredSerializer(serializers.Serializer[Any]):
    asked = serializers.IntegerField(source="question_count")
    decided = serializers.IntegerField(source="decided_count")
    votes_alone = HumanEstimateSerializer(allow_null=True)
    combined = HumanEstimateSerializer(allow_null=True, help_text="Narrowed with the verifier's scores.")


class CheckSummarySerializer(serializers.ModelSerializer[Check]):
    model_interval = build_interval_field()

    class Meta:
        model = Check
        fields = ["id", "study", "group", "description", "mode", "count", "campaign", "job", "model_accuracy"]
        fields += ["model_interval", "consented_at", "hypothesis", "created_at"]


class CheckSerializer(CheckSummarySerializer):
    people = serializers.SerializerMethodField()
    status = serializers.SerializerMethodField()
    note = serializers.SerializerMethodField(
        help_text="Why it asks fewer questions than `count`, if it does."
    )

    class Meta(CheckSummarySerializer.Meta):
        fields = [*CheckSummarySerializer.Meta.fields, "people", "status", "note"]

    @extend_schema_field(MeasuredSerializer)
    def get_people(self, check: Check) -> dict[str, Any]:
        return MeasuredSerializer(measure_checks([check])[check.pk]).data

    @extend_schema_field(
        {"type": "string", "description": f"One of {', '.join(item.name for item in STATUSES)}."}
    )
    def get_status(self, check: Check) -> str:
        return get_check_status(check, measure_checks([check])[check.pk]).name

    def get_note(self, check: Check) -> str:
        return explain_question_count(check, measure_checks([check])[check.pk])


class NewCheckSerializer(serializers.Serializer[Any]):
    study = serializers.IntegerField()
    description = serializers.CharField(help_text="The `text` of a description in the study's result.")
    group = serializers.CharField(
        required=False, help_text="The class or cluster. Required if the study has several."
    )
    mode = serializers.ChoiceField(Check.Mode.choices, required=False)
    count = serializers.IntegerField(required=False, min_value=MIN_QUESTIONS, max_value=MAX_QUESTIONS)
    campaign = serializers.IntegerField(
        required=False, help_text="The campaign of an earlier check. By default, a new one is created."
    )
    notice_accepted = serializers.BooleanField(default=False, help_text=checks.DISCLOSURE_NOTICE)


class PoolConsentSerializer(serializers.Serializer[Any]):
    given = serializers.BooleanField(help_text="Whether the owner consents.")
