from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request

CSV_RESPONSE = {(200, "text/csv"): OpenApiTypes.BINARY}


def validate_body(serializer_class: type[serializers.Serializer[Any]], request: Request) -> dict[str, Any]:
    """Return the request's validated body. Raises ValidationError, which is a 400 response."""
    serializer = serializer_class(data=request.data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def build_interval_field() -> serializers.ListField:
    return serializers.ListField(child=serializers.FloatField(), help_text="The 95% interval: low and high.")


class SharingSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=200, required=False)
    shared = serializers.BooleanField(required=False)
