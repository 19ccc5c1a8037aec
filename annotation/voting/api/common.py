from typing import Any

from django.db.models import Model, QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request

from annotation.voting.serializers.common import BaseSerializer, CampaignFilterSerializer

declare_campaign_filter = extend_schema_view(list=extend_schema(parameters=[CampaignFilterSerializer]))


def validate_data(serializer_class: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    """Return the validated `data`, or raise ValidationError, which is a 400 response."""
    serializer = serializer_class(data=data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def filter_by_query[Row: Model](
    rows: QuerySet[Row], serializer_class: type[BaseSerializer], request: Request
) -> QuerySet[Row]:
    """Filter `rows` by the query parameters, which have the names of model fields."""
    return rows.filter(**validate_data(serializer_class, request.query_params.dict()))
