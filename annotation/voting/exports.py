"""A campaign's CSV exports and payout files. All are streamed."""

from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal

from django.db.models import Case, OuterRef, Q, Subquery, Value, When
from django.db.models.fields.json import KT
from django.http import Http404, StreamingHttpResponse

from annotation.db.exports import Columns, stream_csv
from annotation.voting.kinds import KINDS
from annotation.voting.models import Campaign, OutsideAccount, PayoutBatch
from annotation.voting.money import truncate_to_cent
from annotation.voting.selectors.payouts import annotate_balances, get_amounts_outside_files
from inference.errors import InputError

TEXT_FIELDS = list(dict.fromkeys(field for template in KINDS.values() for field in template.fields))


def export_votes(campaign: Campaign) -> Iterator[bytes]:
    field_names = [
        "choice",
        "channel",
        "pay",
        "seconds",
        "correct",
        "surplus",
        "excluded",
        "cast_at",
        "retracted_at",
    ]
    columns = {"question": "question", "worker": "worker__username"} | {name: name for name in field_names}
    return stream_csv(campaign.votes.all(), columns | {"guideline_version": "guideline_version__number"})


def export_verdicts(campaign: Campaign) -> Iterator[bytes]:
    questions = campaign.questions.filter(gold_answer="")
    kinds = questions.values_list("kind", flat=True).distinct()
    used_fields = {field for kind in kinds for field in KINDS[kind].fields}
    is_crowd_verdict = Q(ruling="") & ~Q(verdict="")
    columns: Columns = {
        "question": "pk",
        "kind": "kind",
        **{field: KT(f"subject__{field}") for field in TEXT_FIELDS if field in used_fields},
        "status": "status",
        "verdict": "verdict",
        "decided_by": Case(
            When(model_assisted=True, then=Value("vote_and_model")),
            When(is_crowd_verdict, then=Value("crowd")),
            When(~Q(verdict=""), then=Value("curator")),
        ),
        "support": Case(When(is_crowd_verdict, then="support")),
    }
    return stream_csv(questions, columns)


def export_workers(campaign: Campaign) -> Iterator[bytes]:
    field_names = [
        "status",
        "reason",
        "answered",
        "earned",
        "prolific_pid",
        "prolific_session",
        "prolific_matched",
    ]
    columns: Columns = {
        "worker": "worker__username",
        **{name: name for name in field_names},
        "name": _select_outside_name("worker"),
        **{name: name for name in ("paid", "owed", "prolific_study", "prolific_status")},
    }
    return stream_csv(annotate_balances(campaign.enrolments.all()), columns)


def _select_outside_name(worker_path: str) -> Subquery:
    accounts = OutsideAccount.objects.filter(worker=OuterRef(worker_path)).exclude(name="").order_by("pk")
    return Subquery(accounts.values("name")[:1])


def export_payout_preview(campaign: Campaign) -> Iterator[bytes]:
    """Stream the Prolific bonuses that are owed. Unlike creating a batch, this records nothing."""
    return _stream_bonuses(get_amounts_outside_files(campaign))


def _stream_bonuses(rows: Iterable[tuple[str, Decimal]]) -> Iterator[bytes]:
    """Stream Prolific's bulk-bonus format: a participant id and an amount on each line, and no header."""
    for participant_id, amount in rows:
        if participant_id and (amount := truncate_to_cent(amount)) > 0:
            yield f"{participant_id},{amount}\n".encode()


EXPORTERS: dict[str, Callable[[Campaign], Iterator[bytes]]] = {
    "votes": export_votes,
    "verdicts": export_verdicts,
    "workers": export_workers,
    "payout": export_payout_preview,
}


def download_export(campaign: Campaign, name: str) -> StreamingHttpResponse:
    """Return the export `name` of EXPORTERS as an attachment. Raise Http404 for an unknown name."""
    if name not in EXPORTERS:
        raise Http404
    return _build_response(EXPORTERS[name](campaign), f"campaign-{campaign.pk}-{name}.csv")


def download_batch(batch: PayoutBatch) -> StreamingHttpResponse:
    """Return the batch's payout file as an attachment. Raise InputError if it has none."""
    if not batch.has_file:
        raise InputError(f"{batch} is voided or is an opening balance, so it has no file to pay from.")
    payouts = batch.payouts.order_by("pk")
    if batch.prolific_study:
        content = _stream_bonuses(payouts.values_list("enrolment__prolific_pid", "amount"))
    else:
        columns: Columns = {
            "worker": "enrolment__worker__username",
            "name": _select_outside_name("enrolment__worker"),
            "amount": "amount",
            "currency": "batch__currency",
        }
        content = stream_csv(payouts, columns)
    study_suffix = f"-study-{batch.prolific_study}" if batch.prolific_study else ""
    return _build_response(content, f"batch-{batch.pk}{study_suffix}-{batch.currency}-{batch.status}.csv")


def _build_response(content: Iterator[bytes], file_name: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return StreamingHttpResponse(content, content_type="text/csv; charset=utf-8", headers=headers)
