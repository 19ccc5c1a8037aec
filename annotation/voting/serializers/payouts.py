from typing import Any

from rest_framework import serializers

from annotation.voting.models import Payout, PayoutBatch
from annotation.voting.services.payouts import create_batch


class PayoutSerializer(serializers.ModelSerializer[Payout]):
    class Meta:
        model = Payout
        fields = ["enrolment", "amount"]


class PayoutBatchSerializer(serializers.ModelSerializer[PayoutBatch]):
    include_rejected = serializers.BooleanField(
        default=False, write_only=True, help_text="Also pay those whose submission was rejected on Prolific."
    )
    payouts = PayoutSerializer(many=True, read_only=True)

    class Meta:
        model = PayoutBatch
        read_only_fields = [
            *["id", "currency", "total", "status", "is_opening_balance"],
            *["created_at", "settled_at", "settled_by"],
        ]
        fields = [*read_only_fields, "campaign", "prolific_study", "include_rejected", "payouts"]

    def create(self, fields: dict[str, Any]) -> PayoutBatch:
        return create_batch(actor=self.context["request"].user, **fields)
