from django.http import StreamingHttpResponse

from annotation.explanations.files import COLUMNS, to_rows
from annotation.explanations.models import Batch
from annotation.files import iter_csv_chunks


def build_export_response(batch: Batch) -> StreamingHttpResponse:
    """Return the finished explanations of `batch` as CSV."""
    explanations = filter(None, (item.explanation for item in batch.items.iterator()))
    return StreamingHttpResponse(
        iter_csv_chunks(COLUMNS, to_rows(explanations)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="explanations-{batch.pk}.csv"'},
    )
