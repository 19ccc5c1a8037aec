from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from annotation.voting.models import Enrolment, Invite
from annotation.voting.models.campaigns import MAX_INVITE_SLOTS
from annotation.voting.selectors.invites import build_invite_url
from annotation.voting.serializers.common import BaseSerializer
from annotation.voting.services.invites import create_invite
from annotation.voting.services.workers import STATUS_ACTIONS


class InviteSerializer(serializers.ModelSerializer[Invite]):
    days = serializers.IntegerField(min_value=1, max_value=365, default=7, write_only=True)
    places = serializers.IntegerField(source="capacity", min_value=1, max_value=MAX_INVITE_SLOTS, default=50)
    for_prolific = serializers.BooleanField(default=False)
    url = serializers.SerializerMethodField()

    class Meta:
        model = Invite
        fields = ["id", "campaign", "url", "days", "places", "for_prolific", "expires_at", "revoked_at"]
        read_only_fields = ["expires_at", "revoked_at"]

    def create(self, fields: dict[str, Any]) -> Invite:
        return create_invite(actor=self.context["request"].user, **fields)

    def get_url(self, invite: Invite) -> str:
        return build_invite_url(invite)


@extend_schema_serializer(component_name="InvitePlaces")
class InviteCapacitySerializer(BaseSerializer):
    places = serializers.IntegerField(min_value=1, max_value=MAX_INVITE_SLOTS)


class EnrolmentSerializer(serializers.ModelSerializer[Enrolment]):
    name = serializers.CharField()
    paid = serializers.DecimalField(max_digits=14, decimal_places=4, help_text="In batches marked paid.")
    owed = serializers.DecimalField(max_digits=14, decimal_places=4)

    class Meta:
        model = Enrolment
        exclude = ["resume_hash", "resume_expires_at", "browser_hash", "last_leases", "confusion_matrices"]


@extend_schema_serializer(component_name="Standing")
class EnrolmentStatusSerializer(BaseSerializer):
    status = serializers.ChoiceField(list(STATUS_ACTIONS))
    reason = serializers.CharField(default="", allow_blank=True, max_length=500)


class ResumeLinkSerializer(BaseSerializer):
    url = serializers.CharField(help_text="Works once, for a day.")
