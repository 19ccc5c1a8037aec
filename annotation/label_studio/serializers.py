from typing import Any

from rest_framework import serializers

from annotation.accounts.models import User
from annotation.label_studio.models import Annotation, Project
from annotation.label_studio.selectors.campaigns import get_sendable_campaigns
from annotation.voting.models import OutsideAccount


class LabelStudioConnectionSerializer(serializers.Serializer[Any]):
    url = serializers.CharField(max_length=2000)
    token = serializers.CharField(max_length=4100, write_only=True, help_text="Of either kind. Never shown.")
    configured = serializers.BooleanField(read_only=True)
    from_environment = serializers.BooleanField(read_only=True)
    account = serializers.CharField(read_only=True)
    error = serializers.CharField(read_only=True, help_text="The cause and the remedy. Empty if all is well.")
    synced_at = serializers.DateTimeField(read_only=True, allow_null=True)
    held = serializers.IntegerField(read_only=True, help_text="Deletions that wait for an admin.")


class LabelStudioSendSerializer(serializers.Serializer[Any]):
    campaign = serializers.PrimaryKeyRelatedField(
        queryset=get_sendable_campaigns(), pk_field=serializers.IntegerField()
    )


class LabelStudioSyncSerializer(serializers.Serializer[Any]):
    full = serializers.BooleanField(default=False, help_text="List every task, not only those that changed.")


class LabelStudioExportSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()


class LabelStudioReportSerializer(serializers.Serializer[Any]):
    counts = serializers.DictField(child=serializers.IntegerField())


class LabelStudioProjectSerializer(serializers.ModelSerializer[Project]):
    sent = serializers.IntegerField()
    offered = serializers.IntegerField()
    waiting = serializers.IntegerField()
    refused = serializers.IntegerField()
    to_erase = serializers.IntegerField()

    class Meta:
        model = Project
        fields = [
            *["id", "campaign", "kind", "choices", "remote_id", "sent", "offered", "waiting", "refused"],
            *["to_erase", "has_webhook", "compared_at", "lost_at", "error"],
        ]


class LabelStudioAnnotationSerializer(serializers.ModelSerializer[Annotation]):
    question = serializers.IntegerField(source="task_id")
    account_name = serializers.CharField(allow_null=True)

    class Meta:
        model = Annotation
        fields = [
            *["id", "question", "remote_task_id", "account_name", "choice", "outcome", "deleted"],
            *["retraction", "created_at", "updated_at"],
        ]


class LabelStudioDecisionSerializer(serializers.Serializer[Any]):
    annotations = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62), max_length=10_000, write_only=True
    )
    retract = serializers.BooleanField(write_only=True, help_text="False keeps their votes.")
    decided = serializers.IntegerField(read_only=True)


class LabelStudioAccountSerializer(serializers.ModelSerializer[OutsideAccount]):
    worker = serializers.PrimaryKeyRelatedField(
        queryset=User.objects.all(), pk_field=serializers.IntegerField()
    )

    class Meta:
        model = OutsideAccount
        fields = ["id", "name", "worker", "linked"]
        read_only_fields = ["name", "linked"]
