from django.urls import path

from annotation.notifications import views

app_name = "notifications"
urlpatterns = [
    path("webhooks/", views.list_webhooks, name="webhooks"),
    path("webhooks/add/", views.add_webhook, name="add_webhook"),
    path("webhooks/<int:pk>/", views.edit_webhook, name="webhook"),
    path("webhooks/<int:pk>/delete/", views.delete_webhook, name="delete_webhook"),
    path("webhooks/<int:pk>/test/", views.send_webhook_test, name="test_webhook"),
    path("webhooks/<int:pk>/rotate-secret/", views.rotate_secret, name="rotate_secret"),
    path("deliveries/<int:pk>/redeliver/", views.retry_delivery, name="redeliver"),
    path("account/email/", views.edit_subscription, name="email"),
    path("account/email/test/", views.send_email_test, name="test_email"),
]
