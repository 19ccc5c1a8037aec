from decimal import Decimal

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.ui.conflicts import check_state
from annotation.ui.pagination import paginate_rows
from annotation.voting import exports
from annotation.voting.forms import BatchForm, SettlementForm, validate_form
from annotation.voting.models import Campaign, Payout, PayoutBatch, SubmissionStatus
from annotation.voting.money import format_money
from annotation.voting.selectors.payouts import get_campaign_balance, get_unbatched_payouts
from annotation.voting.services.payouts import create_batch, set_batch_status


@require_role(Role.ADMIN)
def show_ledger(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    if request.method == "POST":
        batch = create_batch(campaign, request.user, **validate_form(BatchForm(request.POST)))
        total = format_money(batch.total, batch.currency)
        messages.success(request, f"{batch} holds {total}. Download it, pay it, then mark it paid.")
        return redirect("voting:payouts", pk)
    unbatched = get_unbatched_payouts(campaign, include_rejected=True)
    batches = campaign.payout_batches.annotate(person_count=Count("payouts")).order_by("-pk")
    context = {
        "campaign": campaign,
        "balance": get_campaign_balance(campaign),
        "studies": [_summarize_study(study_id, rows) for study_id, rows in sorted(unbatched.items())],
        "page": paginate_rows(request, batches.select_related("settled_by")),
    }
    return render(request, "voting/payouts.html", context)


def _summarize_study(study_id: str, rows: list[Payout]) -> dict[str, object]:
    rejected = [row for row in rows if row.enrolment.prolific_status == SubmissionStatus.REJECTED]
    rejected_total = sum((row.amount for row in rejected), Decimal(0))
    return {
        "id": study_id,
        "person_count": len(rows) - len(rejected),
        "total": sum(row.amount for row in rows) - rejected_total,
        "rejected_count": len(rejected),
        "rejected_total": rejected_total,
    }


@require_role(Role.ADMIN)
@require_POST
def mark_batch(request: Request, pk: int) -> HttpResponse:
    batch = get_object_or_404(PayoutBatch, pk=pk)
    check_state(request, batch.get_state())
    set_batch_status(batch, validate_form(SettlementForm(request.POST))["status"], request.user)
    return redirect("voting:payouts", batch.campaign_id)


@require_role(Role.ADMIN)
def export_batch(request: Request, pk: int) -> StreamingHttpResponse:
    return exports.download_batch(get_object_or_404(PayoutBatch, pk=pk))
