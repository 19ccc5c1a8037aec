from typing import Any

from rest_framework import serializers

from annotation.studies.models import Feedback
from annotation.studies.services.feedback import CONSENT_NOTICE


def _build_versions_field() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(), help_text="The model versions that were trained on what was withdrawn."
    )


class FeedbackSerializer(serializers.ModelSerializer[Feedback]):
    training_consent = serializers.BooleanField(read_only=True)

    class Meta:
        model = Feedback
        fields = ["id", "study", "author", "group", "description", "decision", "wording"]
        fields += ["training_consent", "updated_at"]
        read_only_fields = fields


class SavedFeedbackSerializer(serializers.Serializer[Any]):
    feedback = FeedbackSerializer()
    trained_versions = _build_versions_field()


class DeletedFeedbackSerializer(serializers.Serializer[Any]):
    trained_versions = _build_versions_field()


class NewFeedbackSerializer(serializers.Serializer[Any]):
    study = serializers.IntegerField()
    description = serializers.CharField(help_text="The `text` of a description in the study's result.")
    group = serializers.CharField(
        required=False, help_text="The class or cluster. Required if the study has several."
    )
    decision = serializers.ChoiceField(Feedback.Decision.choices)
    wording = serializers.CharField(required=False, allow_blank=True, help_text="For `reword`.")
    training_consent = serializers.BooleanField(
        default=False,
        help_text=f"For the data set's owner. Omitting it withdraws an earlier consent. {CONSENT_NOTICE}",
    )


class FeedbackFilterSerializer(serializers.Serializer[Any]):
    study = serializers.IntegerField(required=False)
