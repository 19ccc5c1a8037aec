from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from annotation.voting.kinds import Kind
from annotation.voting.models import Event, Question, Vote
from annotation.voting.serializers.common import BaseSerializer, CampaignFilterSerializer
from annotation.voting.services.review import REVIEW_ACTIONS


@extend_schema_serializer(component_name="Ask")
class QuestionSpecSerializer(BaseSerializer):
    kind = serializers.ChoiceField(list(Kind), default=Kind.HOLDS)
    subject = serializers.DictField(child=serializers.CharField(), help_text="The texts of its kind.")
    choices = serializers.ListField(child=serializers.CharField(), required=False)
    priority = serializers.FloatField(default=0)
    gold_answer = serializers.CharField(required=False, allow_blank=True)


@extend_schema_serializer(component_name="Asks")
class QuestionSpecListSerializer(BaseSerializer):
    questions = serializers.ListField(child=QuestionSpecSerializer(), min_length=1, max_length=10_000)


class EventSerializer(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["id", "actor", "action", "question", "worker", "note", "created_at"]


class VoteSerializer(serializers.ModelSerializer[Vote]):
    class Meta:
        model = Vote
        fields = [
            "id",
            "worker",
            "choice",
            "channel",
            "guideline_version",
            "seconds",
            "surplus",
            "excluded",
            "cast_at",
            "retracted_at",
        ]


class QuestionSerializer(serializers.ModelSerializer[Question]):
    votes = VoteSerializer(many=True)
    decided_by = serializers.CharField(
        allow_blank=True, help_text="`crowd`, `curator` or `vote_and_model`. Empty without a verdict."
    )
    votes_wanted = serializers.IntegerField(
        source="votes_needed", help_text="How many more votes it currently needs."
    )

    class Meta:
        model = Question
        exclude = ["topic", "hold", "expected_answer", "votes_needed"]


class QuestionFilterSerializer(CampaignFilterSerializer):
    status = serializers.ChoiceField(Question.Status.choices, required=False)
    topic = serializers.CharField(required=False, help_text="The exact wording of a hypothesis or criterion.")
    flag = serializers.ChoiceField(Question.Flag.choices, required=False)


@extend_schema_serializer(component_name="Settle")
class ReviewSerializer(BaseSerializer):
    action = serializers.ChoiceField(list(REVIEW_ACTIONS), default="rule")
    choice = serializers.CharField(default="", max_length=40, help_text="The verdict, for `rule`.")
    note = serializers.CharField(default="", allow_blank=True, max_length=500)
