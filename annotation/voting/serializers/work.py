from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from annotation.voting.models import Campaign
from annotation.voting.selectors.eligibility import WorkerState
from annotation.voting.serializers.common import BaseSerializer
from annotation.voting.services.assignment import RequestResult
from annotation.voting.services.leases import MAX_QUESTIONS_PER_SCREEN


@extend_schema_serializer(component_name="Offer")
class AvailableCampaignSerializer(serializers.ModelSerializer[Campaign]):
    class Meta:
        model = Campaign
        fields = ["id", "name", "status", "instructions", "consent", "pay_per_vote", "currency"]


@extend_schema_serializer(component_name="Part")
class LabelledTextSerializer(BaseSerializer):
    label = serializers.CharField()  # type: ignore[assignment]
    text = serializers.CharField()


class OptionSerializer(BaseSerializer):
    value = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    key = serializers.CharField()


class LeasedQuestionSerializer(BaseSerializer):
    lease = serializers.UUIDField()
    screen = serializers.UUIDField(help_text="Questions about one text that are shown together share it.")
    prompt = serializers.CharField()
    guide = serializers.CharField(help_text="The hypothesis's guideline, or else an example for its kind.")
    parts = LabelledTextSerializer(many=True)
    options = OptionSerializer(many=True)


class ProlificExitSerializer(BaseSerializer):
    message = serializers.CharField()
    code = serializers.CharField(allow_blank=True, help_text="The completion code or the screen-out code.")
    url = serializers.CharField(allow_blank=True, help_text="Submits the code to Prolific.")


@extend_schema_serializer(component_name="Hand")
class AssignmentSerializer(BaseSerializer):
    result = serializers.ChoiceField(
        list(RequestResult),
        help_text="`too_late` if an undo, or at least one of the answers, was not counted.",
    )
    state = serializers.ChoiceField(
        list(WorkerState),
        help_text="`voting`: `questions` holds your work. `waiting`, `campaign_paused`: ask again later. "
        "`consent`, `qualifying`, `invite_required`: first consent, pass the test or join by an invite link. "
        "`finished`: you have reached your limit. `closed`: the campaign is closed or out of budget. "
        "`failed`, `paused`, `excluded`, `submission_ended`: you get no more questions.",
    )
    questions = LeasedQuestionSerializer(many=True, help_text="Those of the current screen, and of the next.")
    answered = serializers.IntegerField()
    limit = serializers.IntegerField(allow_null=True)
    earned = serializers.CharField()
    completion_url = serializers.CharField(allow_blank=True)
    exit = ProlificExitSerializer(allow_null=True, help_text="How a Prolific participant can leave.")


class UndoSerializer(BaseSerializer):
    lease = serializers.UUIDField()


class LeaseChoiceSerializer(UndoSerializer):
    choice = serializers.CharField(max_length=40, help_text="An option’s value, “skip” or “report”.")


class ReportNoteSerializer(BaseSerializer):
    note = serializers.CharField(max_length=500, default="", allow_blank=True, help_text="For a report.")


class AnswerSerializer(LeaseChoiceSerializer, ReportNoteSerializer):
    pass


class ScreenAnswersSerializer(ReportNoteSerializer):
    answers = serializers.ListField(
        child=LeaseChoiceSerializer(), min_length=1, max_length=MAX_QUESTIONS_PER_SCREEN
    )
