from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.views import APIView

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.notifications import selectors, services
from annotation.notifications.events import get_event_choices
from annotation.notifications.models import Delivery, EmailSubscription, Webhook
from annotation.notifications.serializers import (
    DeliveryFilterSerializer,
    DeliverySerializer,
    SubscriptionSerializer,
    WebhookSerializer,
)


class WebhookViewSet(viewsets.ModelViewSet[Webhook]):
    """URLs that receive events, signed as the Standard Webhooks specification describes."""

    role = Role.ADMIN
    queryset = Webhook.objects.all()
    serializer_class = WebhookSerializer

    def perform_create(self, serializer: BaseSerializer[Webhook]) -> None:
        serializer.instance = services.create_webhook(**serializer.validated_data)

    def perform_update(self, serializer: BaseSerializer[Webhook]) -> None:
        assert serializer.instance is not None
        services.update_webhook(serializer.instance, **serializer.validated_data)

    def perform_destroy(self, instance: Webhook) -> None:
        services.delete_webhook(instance)

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(detail=True, methods=["post"], url_path="test")
    def send_test(self, request: Request, pk: str) -> Response:
        """Queue an event of the type `test`."""
        return Response(DeliverySerializer(services.queue_test_event(self.get_object())).data, status=202)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="rotate-secret")
    def rotate_secret(self, request: Request, pk: str) -> Response:
        """Replace the signing secret."""
        services.rotate_secret(webhook := self.get_object())
        return Response(WebhookSerializer(webhook).data)


@extend_schema_view(list=extend_schema(parameters=[DeliveryFilterSerializer]))
class DeliveryViewSet(viewsets.ReadOnlyModelViewSet[Delivery]):
    """The delivery log of webhooks and e-mail, newest first."""

    role = Role.ADMIN
    queryset = Delivery.objects.none()
    serializer_class = DeliverySerializer

    def get_queryset(self) -> QuerySet[Delivery]:
        filters = DeliveryFilterSerializer(data=self.request.query_params.dict())
        filters.is_valid(raise_exception=True)
        return selectors.get_deliveries().filter(**filters.validated_data)

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(detail=True, methods=["post"])
    def redeliver(self, request: Request, pk: str) -> Response:
        """Queue a delivery again, with all its retries."""
        services.retry_delivery(delivery := self.get_object())
        return Response(DeliverySerializer(delivery).data, status=202)


class SubscriptionView(APIView):
    """Your own e-mail notifications."""

    role = Role.CROWDWORKER
    serializer_class = SubscriptionSerializer

    def get_resource(self) -> dict[str, Any]:
        subscription = selectors.get_subscription(get_authenticated_user(self.request))
        return SubscriptionSerializer(subscription).data if subscription else {}

    def get(self, request: Request) -> Response:
        subscription = get_object_or_404(EmailSubscription, user=get_authenticated_user(request))
        return Response(SubscriptionSerializer(subscription).data)

    def put(self, request: Request) -> Response:
        user, serializer = get_authenticated_user(request), SubscriptionSerializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        fields = {"event_types": list(dict(get_event_choices(user.roles))), **serializer.validated_data}
        return Response(SubscriptionSerializer(services.save_subscription(user, **fields)).data)

    def delete(self, request: Request) -> Response:
        services.delete_subscription(get_authenticated_user(request))
        return Response(status=204)
