from typing import Any

from rest_framework import serializers


class BaseSerializer(serializers.Serializer[Any]):
    pass


class CampaignFilterSerializer(BaseSerializer):
    campaign = serializers.IntegerField(required=False)
