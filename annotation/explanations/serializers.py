from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotation.explanations.files import MAX_STATEMENT_COUNT
from annotation.explanations.models import METHODS, Batch, Item, Judging, SampleExplanation
from annotation.explanations.selectors import summarize_votes
from annotation.explanations.services.batches import MAX_SEED
from annotation.explanations.services.judgings import MAX_JUDGED_STATEMENT_COUNT
from annotation.jobs.serializers import JobSerializer
from annotation.ui.read_options import ReadOptionsSerializer
from annotation.voting.models.campaigns import MAX_VOTES
from inference.explain.results import MAX_INSTANTIATION_COUNT, MAX_SENTENCE_LENGTH, Method, Options, Outcome


class NewBatchSerializer(ReadOptionsSerializer):
    statements = serializers.ListField(
        child=serializers.CharField(max_length=MAX_SENTENCE_LENGTH),
        max_length=MAX_STATEMENT_COUNT,
        default=list,
    )
    premise = serializers.CharField(
        max_length=MAX_SENTENCE_LENGTH, allow_blank=True, default="", help_text="Common to all."
    )
    premises = serializers.ListField(
        child=serializers.CharField(max_length=MAX_SENTENCE_LENGTH, allow_blank=True),
        default=list,
        help_text="One for each statement.",
    )
    true = serializers.BooleanField(default=False, help_text="Explain why they are true.")
    file = serializers.FileField(required=False, help_text="In place of `statements`.")
    column = serializers.CharField(allow_blank=True, default="", help_text="The file's column of statements.")
    method = serializers.ChoiceField(METHODS, default=Options.method.value)
    instantiations = serializers.IntegerField(
        min_value=1, max_value=MAX_INSTANTIATION_COUNT, default=Options.instantiations
    )
    seed = serializers.IntegerField(min_value=0, max_value=MAX_SEED, default=0)
    demonstrations = serializers.FileField(
        required=False, help_text="Columns: statement, correct, and optionally explanation and premise."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["premises"] and len(attrs["premises"]) != len(attrs["statements"]):
            raise serializers.ValidationError({"premises": "Give one for each statement."})
        return attrs


class BatchSerializer(serializers.ModelSerializer[Batch]):
    job = JobSerializer(allow_null=True)
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Batch
        fields = ["id", "title", "method", "instantiations", "seed", "notes", "job", "judgings", "created_at"]


class ResultSerializer(serializers.Serializer[Any]):
    outcome = serializers.ChoiceField([outcome.value for outcome in Outcome])
    explanation = serializers.CharField(help_text="The best reason. It is doubted unless it is `explained`.")
    plausibility = serializers.FloatField(
        allow_null=True, help_text="The probability that the statement holds."
    )
    instantiations = serializers.ListField(child=serializers.CharField())
    conflict = serializers.ListField(child=serializers.CharField())
    models = serializers.DictField(child=serializers.CharField())


class ExplainedStatementSerializer(serializers.ModelSerializer[Item]):
    result = ResultSerializer(allow_null=True)

    class Meta:
        model = Item
        fields = ["statement", "premise", "true", "result"]


class NewJudgingSerializer(serializers.Serializer[Any]):
    other_method = serializers.ChoiceField(METHODS, default=Method.NO_HINT.value)
    statements = serializers.IntegerField(min_value=1, max_value=MAX_JUDGED_STATEMENT_COUNT, default=50)
    votes = serializers.IntegerField(min_value=1, max_value=MAX_VOTES, default=3)


class CriterionSerializer(serializers.Serializer[Any]):
    criterion = serializers.CharField()
    questions = serializers.IntegerField()
    votes = serializers.IntegerField()
    shares = serializers.DictField(child=serializers.FloatField())
    kappa = serializers.FloatField(allow_null=True, help_text="Fleiss' kappa.")


class JudgingSerializer(serializers.ModelSerializer[Judging]):
    job = JobSerializer(allow_null=True)
    criteria = serializers.SerializerMethodField()

    class Meta:
        model = Judging
        fields = ["id", "batch", "other_method", "statements", "campaign", "job", "criteria"]

    @extend_schema_field(CriterionSerializer(many=True))
    def get_criteria(self, judging: Judging) -> list[dict[str, Any]]:
        return [asdict(row) for row in summarize_votes(judging)]


class SampleExplanationSerializer(serializers.ModelSerializer[SampleExplanation]):
    job = JobSerializer(allow_null=True)
    instantiations = serializers.ListField(source="positives.all", child=serializers.CharField())

    class Meta:
        model = SampleExplanation
        fields = ["sample", "outcome", "explanation", "plausibility", "instantiations", "written_by", "job"]
