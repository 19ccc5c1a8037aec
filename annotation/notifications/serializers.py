from typing import Any

from rest_framework import serializers

from annotation.notifications.events import get_event_choices
from annotation.notifications.models import Delivery, EmailSubscription, Webhook


class WebhookSerializer(serializers.ModelSerializer[Webhook]):
    event_types = serializers.ListField(
        child=serializers.ChoiceField(get_event_choices()),
        required=False,
        min_length=1,
        help_text="By default, all.",
    )

    class Meta:
        model = Webhook
        fields = ["id", "url", "event_types", "is_active", "secret", "created_at"]
        read_only_fields = ["secret"]


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    event_type = serializers.CharField(source="event.type", read_only=True)
    created_at = serializers.DateTimeField(source="event.created_at", read_only=True)
    user = serializers.IntegerField(
        source="subscription.user_id",
        read_only=True,
        allow_null=True,
        help_text="The recipient of an e-mail.",
    )

    class Meta:
        model = Delivery
        fields = [
            *["id", "event", "event_type", "webhook", "user"],
            *["status", "attempts", "next_attempt_at", "created_at"],
        ]
        read_only_fields = fields


class DeliveryFilterSerializer(serializers.Serializer[Any]):
    webhook = serializers.IntegerField(required=False)
    status = serializers.ChoiceField(Delivery.Status.choices, required=False)


class SubscriptionSerializer(serializers.ModelSerializer[EmailSubscription]):
    event_types = serializers.ListField(
        child=serializers.ChoiceField(get_event_choices()),
        required=False,
        help_text="By default, all that your role can receive.",
    )

    class Meta:
        model = EmailSubscription
        fields = ["address", "event_types"]
