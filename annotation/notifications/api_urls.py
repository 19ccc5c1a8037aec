from django.urls import path
from rest_framework.routers import SimpleRouter

from annotation.notifications import api

router = SimpleRouter()
router.register("webhooks", api.WebhookViewSet)
router.register("deliveries", api.DeliveryViewSet)

urlpatterns = [path("me/email/", api.SubscriptionView.as_view()), *router.urls]
