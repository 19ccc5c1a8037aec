from django.http import HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase

from annotation.pool.import_export.data_card import render_data_card
from annotation.pool.import_export.exports import FORMATS, export_chunks
from inference.errors import InputError


def build_export_response(file_format: str, *, labelled_only: bool, card: bool) -> HttpResponseBase:
    """Return the export or, with `card`, its data card. Raises `InputError` for an unknown format."""
    if file_format not in FORMATS:
        raise InputError(f"Parameter 'format' must be one of {', '.join(FORMATS)}.")
    name = f"pool.{file_format}"
    headers = {"Content-Disposition": f'attachment; filename="{"README.md" if card else name}"'}
    if card:
        text = render_data_card(name, labelled_only=labelled_only)
        return HttpResponse(text, content_type="text/markdown; charset=utf-8", headers=headers)
    chunks = export_chunks(file_format, labelled_only=labelled_only)
    return StreamingHttpResponse(chunks, content_type=FORMATS[file_format], headers=headers)
