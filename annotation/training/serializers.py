from typing import Any

from rest_framework import serializers

from annotation.registry.models import ModelRole
from annotation.training.models import Schedule
from annotation.training.services.runs import MAX_SEED, MAX_STEP_COUNT
from annotation.training.services.schedules import save_schedule


class RetrainSerializer(serializers.Serializer[Any]):
    role = serializers.ChoiceField(ModelRole.choices, default=ModelRole.VERIFIER.value)
    base = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=500,
        help_text="The model to tune, if not the configured one.",
    )
    steps = serializers.IntegerField(default=None, allow_null=True, min_value=1, max_value=MAX_STEP_COUNT)
    seed = serializers.IntegerField(default=0, min_value=0, max_value=MAX_SEED)
    promote = serializers.BooleanField(default=True, help_text="Promote the version if the gate passes it.")
    all_layers = serializers.BooleanField(
        default=False, help_text="Tune the lower layers too, which is slower."
    )


class ScheduleSerializer(serializers.ModelSerializer[Schedule]):
    class Meta:
        model = Schedule
        fields = ["role", "enabled", "interval_hours", "new_verdicts", "base", "note"]
        read_only_fields = ["role", "note"]

    def update(self, schedule: Schedule, changes: dict[str, Any]) -> Schedule:
        for name, value in changes.items():
            setattr(schedule, name, value)
        save_schedule(schedule)
        return schedule
