from typing import Any

from rest_framework import serializers

from annotation.pool.import_export.exports import FORMATS
from annotation.pool.import_export.preview import ImportReport
from annotation.pool.models import Change, Hypothesis, Idea, Sample, VerifiedBy
from annotation.pool.selectors.campaigns import get_open_campaigns
from annotation.pool.selectors.search import LABEL_CHOICES, MAX_QUERY_LENGTH
from annotation.pool.services import bulk
from annotation.pool.services.ideas import DEFAULT_IDEA_COUNT, MAX_IDEA_COUNT
from annotation.pool.validation import DEFAULT_SAMPLE_COUNT, MAX_HYPOTHESIS_LENGTH, MAX_SAMPLE_COUNT
from annotation.ui.read_options import ReadOptionsSerializer
from annotation.voting.models import Campaign


def build_campaign_field() -> serializers.PrimaryKeyRelatedField[Campaign]:
    return serializers.PrimaryKeyRelatedField(
        queryset=get_open_campaigns(),
        default=None,
        allow_null=True,
        pk_field=serializers.IntegerField(),
        help_text="The campaign that votes on these samples, and on later ones of their hypotheses.",
    )


def validate_data(
    serializer_class: type[serializers.Serializer[Any]], data: Any, *, partial: bool = False
) -> dict[str, Any]:
    serializer = serializer_class(data=data, partial=partial)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


class HypothesisSerializer(serializers.ModelSerializer[Hypothesis]):
    class Meta:
        model = Hypothesis
        fields = [
            "id", "text", "contrast", "forbidden_words", "tags", "status", "positives", "negatives",
            "waiting", "job", "campaign", "origin", "written_by", "source", "replaces", "created_at",
            "retired_at",
        ]  # fmt: skip
        read_only_fields = fields


class HypothesisFilterSerializer(serializers.Serializer[Any]):
    q = serializers.CharField(required=False, allow_blank=True, max_length=MAX_QUERY_LENGTH)
    status = serializers.ChoiceField(Hypothesis.Status.choices, required=False)
    tag = serializers.CharField(required=False, allow_blank=True, max_length=MAX_QUERY_LENGTH)


class WordingSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=MAX_HYPOTHESIS_LENGTH)


class HypothesisEditSerializer(WordingSerializer):
    contrast = serializers.CharField(required=False, allow_blank=True, max_length=MAX_HYPOTHESIS_LENGTH)
    forbidden_words = serializers.ListField(child=serializers.CharField(), required=False)
    tags = serializers.ListField(child=serializers.CharField(), required=False)


class GenerationSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(
        min_value=1,
        max_value=MAX_SAMPLE_COUNT,
        default=DEFAULT_SAMPLE_COUNT,
        help_text="Samples of each kind.",
    )
    campaign = build_campaign_field()


class NewHypothesisSerializer(HypothesisEditSerializer, GenerationSerializer):
    generate = serializers.BooleanField(default=True)


class BulkActionSerializer(GenerationSerializer):
    action = serializers.ChoiceField(bulk.Action.choices)
    ids = serializers.ListField(child=serializers.IntegerField(min_value=1), min_length=1, max_length=50_000)
    tags = serializers.ListField(child=serializers.CharField(), default=list)


class BulkOutcomeSerializer(serializers.Serializer[bulk.ActionResult]):
    changed = serializers.IntegerField()
    sent_samples = serializers.IntegerField(help_text="Open samples that `send` moved to the campaign.")
    jobs: Any = serializers.PrimaryKeyRelatedField(
        many=True, read_only=True, pk_field=serializers.IntegerField()
    )


class AdviceSerializer(serializers.Serializer[Any]):
    without_comparatives = serializers.CharField()
    forbidden_words = serializers.ListField(child=serializers.CharField())
    existing = HypothesisSerializer(allow_null=True)
    near_duplicates_job = serializers.IntegerField(source="near_duplicates_job.pk")
    contrasts_job = serializers.IntegerField(source="contrasts_job.pk")


class HistorySerializer(serializers.ModelSerializer[Change]):
    user = serializers.CharField(allow_null=True)

    class Meta:
        model = Change
        fields = ["at", "user", "what", "before", "after"]


class SampleSerializer(serializers.ModelSerializer[Sample]):
    label: Any = serializers.BooleanField(read_only=True, allow_null=True, help_text="Whether it holds.")
    verified_by = serializers.ChoiceField(VerifiedBy.choices, read_only=True, allow_blank=True)

    class Meta:
        model = Sample
        fields = [
            *["id", "hypothesis", "text", "label", "verified_by", "kind", "question", "verifier_score"],
            *["origin", "written_by", "source", "parent", "created_at"],
        ]
        read_only_fields = fields


class SampleFilterSerializer(serializers.Serializer[Any]):
    q = serializers.CharField(required=False, allow_blank=True, max_length=MAX_QUERY_LENGTH)
    label: Any = serializers.ChoiceField(LABEL_CHOICES, required=False)
    hypothesis = serializers.IntegerField(required=False)


class WrittenSamplesSerializer(serializers.Serializer[Any]):
    hypothesis = serializers.PrimaryKeyRelatedField(
        queryset=Hypothesis.objects.all(), pk_field=serializers.IntegerField()
    )
    texts = serializers.ListField(child=serializers.CharField(), min_length=1, max_length=1000)
    holds = serializers.BooleanField(default=True, help_text="Whether they are meant to satisfy it.")
    vouched = serializers.BooleanField(default=False, help_text="Verified by a curator, without a vote.")
    campaign = build_campaign_field()


class AddedSamplesSerializer(serializers.Serializer[Any]):
    samples = SampleSerializer(many=True)


class SampleEditSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()


class IdeaSerializer(serializers.ModelSerializer[Idea]):
    class Meta:
        model = Idea
        fields = ["id", "text", "written_by", "closest", "accepted", "hypothesis"]
        read_only_fields = fields


class BrainstormSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(min_value=1, max_value=MAX_IDEA_COUNT, default=DEFAULT_IDEA_COUNT)
    tag = serializers.CharField(default="", allow_blank=True, help_text="Continue only from those with it.")


class IdeaDecisionSerializer(serializers.Serializer[Any]):
    accept = serializers.BooleanField()


class PoolImportSerializer(ReadOptionsSerializer):
    file = serializers.FileField()
    campaign = build_campaign_field()
    preview = serializers.BooleanField(
        default=False, help_text="Report what would happen, and change nothing."
    )
    background = serializers.BooleanField(
        default=False, help_text="For a large file: answer at once with a job, whose result is the report."
    )


class PoolPreviewSerializer(serializers.Serializer[ImportReport]):
    hypotheses = serializers.IntegerField()
    new_hypotheses = serializers.IntegerField()
    changed_hypotheses = serializers.IntegerField()
    new_samples = serializers.IntegerField()
    to_vote = serializers.IntegerField()
    known_samples = serializers.IntegerField()
    retired_samples = serializers.IntegerField(
        help_text="New samples of retired hypotheses, not in `to_vote`."
    )
    error_count = serializers.IntegerField()
    row_errors = serializers.ListField(child=serializers.CharField(), source="errors")
    notes = serializers.ListField(child=serializers.CharField())


class PoolExportSerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField(list(FORMATS), default="jsonl")
    labelled_only = serializers.BooleanField(default=False)
    card = serializers.BooleanField(default=False, help_text="The data card instead of the data.")


class AddedVerdictsSerializer(serializers.Serializer[Any]):
    added_samples = serializers.IntegerField()
    unmatched_hypotheses = serializers.ListField(
        child=serializers.CharField(), help_text="Wordings that no active hypothesis of the pool has."
    )
