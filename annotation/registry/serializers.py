from copy import deepcopy
from functools import cached_property
from typing import Any

from rest_framework import serializers

from annotation.accounts.access import get_authenticated_user
from annotation.registry.models import ModelRole, ModelVersion
from annotation.registry.selectors import get_active_versions


class VersionSerializer(serializers.ModelSerializer[ModelVersion]):
    active = serializers.SerializerMethodField()

    class Meta:
        model = ModelVersion
        fields = [
            *["id", "role", "active", "passed", "reason", "measures", "rival", "base", "recipe", "share"],
            *["snapshot_hash", "data", "losses", "hardware", "size", "created_at", "pruned_at"],
        ]
        read_only_fields = fields
        extra_kwargs = {"rival": {"source": "baseline"}}

    def to_representation(self, version: ModelVersion) -> dict[str, Any]:
        data = super().to_representation(version)
        request = self.context.get("request")
        if request and not get_authenticated_user(request).is_curator:
            # Only curators may read the pool's samples.
            data["measures"] = deepcopy(version.measures)
            for metric in data["measures"]:
                for result in metric.get("hypotheses") or []:
                    result["changed"] = []
        return data

    @cached_property
    def _active_versions(self) -> list[ModelVersion]:
        return list(get_active_versions().values())

    def get_active(self, version: ModelVersion) -> bool:
        return version in self._active_versions


class RoleSerializer(serializers.Serializer[Any]):
    role = serializers.ChoiceField(ModelRole.choices)
