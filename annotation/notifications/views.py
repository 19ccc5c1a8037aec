from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.notifications import selectors, services
from annotation.notifications.events import get_event_choices
from annotation.notifications.forms import SubscriptionForm, WebhookForm
from annotation.notifications.models import Delivery, EmailSubscription, Webhook
from annotation.ui.errors import get_referring_url
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows

QUEUED_MESSAGE = "It will be sent within a few seconds. The log below shows the result."


@require_role(Role.ADMIN)
def list_webhooks(request: Request) -> HttpResponse:
    context = {
        "webhooks": selectors.get_webhooks_with_last_status(),
        "page": paginate_rows(request, selectors.get_deliveries()),
        "show_destination": True,
    }
    return render(request, "notifications/webhooks.html", context)


@require_role(Role.ADMIN)
def add_webhook(request: Request) -> HttpResponse:
    form = build_form(request, WebhookForm, instance=Webhook())
    if form.is_valid():
        return redirect(services.create_webhook(**form.cleaned_data))
    lead = "Each event is posted to this URL as signed JSON. It holds ids, numbers and a link, and no texts."
    context = {"form": form, "title": "Add a webhook", "lead": lead, "submit": "Add"}
    return render(request, "ui/form_page.html", context)


@require_role(Role.ADMIN)
@never_cache
def edit_webhook(request: Request, pk: int) -> HttpResponse:
    webhook = get_object_or_404(Webhook, pk=pk)
    title = str(webhook)
    form = build_form(request, WebhookForm, instance=webhook)
    if form.is_valid():
        services.update_webhook(webhook, **{name: form.cleaned_data[name] for name in form.changed_data})
        messages.success(request, "The webhook is saved.")
        return redirect(webhook)
    page = paginate_rows(request, selectors.get_deliveries().filter(webhook=webhook))
    context = {"title": title, "webhook": webhook, "form": form, "page": page}
    return render(request, "notifications/webhook.html", context)


@require_role(Role.ADMIN)
@require_POST
def delete_webhook(request: Request, pk: int) -> HttpResponse:
    services.delete_webhook(get_object_or_404(Webhook, pk=pk))
    messages.success(request, "The webhook and its log are deleted.")
    return redirect("notifications:webhooks")


@require_role(Role.ADMIN)
@require_POST
def send_webhook_test(request: Request, pk: int) -> HttpResponse:
    services.queue_test_event(webhook := get_object_or_404(Webhook, pk=pk))
    messages.success(request, QUEUED_MESSAGE)
    return redirect(webhook)


@require_role(Role.ADMIN)
@require_POST
def rotate_secret(request: Request, pk: int) -> HttpResponse:
    services.rotate_secret(webhook := get_object_or_404(Webhook, pk=pk))
    messages.success(request, "From now on, events are signed with the new secret.")
    return redirect(webhook)


@require_role(Role.ADMIN)
@require_POST
def retry_delivery(request: Request, pk: int) -> HttpResponse:
    services.retry_delivery(get_object_or_404(Delivery, pk=pk))
    messages.success(request, QUEUED_MESSAGE)
    return redirect(get_referring_url(request))


@require_role(Role.CROWDWORKER)
def edit_subscription(request: Request) -> HttpResponse:
    subscription = selectors.get_subscription(request.user)
    event_types = [value for value, _ in get_event_choices(request.user.roles)]
    current = {
        "address": subscription.address if subscription else "",
        "event_types": subscription.event_types if subscription else event_types,
    }
    form = build_form(request, SubscriptionForm, current=current, user=request.user)
    if form.is_valid():
        with attach_form_errors(form):
            if form.cleaned_data["address"]:
                services.save_subscription(request.user, **form.cleaned_data)
            else:
                services.delete_subscription(request.user)
            messages.success(request, "Your choice is saved.")
            return redirect("notifications:email")
    context = {
        "form": form,
        "subscription": subscription,
        "email_enabled": settings.EMAIL_ENABLED,
        "page": paginate_rows(request, selectors.get_deliveries().filter(subscription__user=request.user)),
    }
    return render(request, "notifications/email.html", context)


@require_role(Role.ADMIN)
@require_POST
def send_email_test(request: Request) -> HttpResponse:
    services.queue_test_event(get_object_or_404(EmailSubscription, user=request.user))
    messages.success(request, QUEUED_MESSAGE)
    return redirect("notifications:email")
