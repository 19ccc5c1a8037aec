"""Build the file responses that the pages and the API share."""

from array import array
from collections.abc import Iterable

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from annotation.accounts.models import User
from annotation.files import iter_csv_chunks
from annotation.studies.core import exports
from annotation.studies.models import RatingRound, Scoring, Study
from annotation.studies.permissions import require_reader
from annotation.studies.selectors.ratings import list_rated_rows
from annotation.studies.selectors.studies import get_result, get_visible_result, load_input
from inference.errors import InputError


def download_report(study: Study, user: User, export_format: str) -> StreamingHttpResponse:
    """Return the result that `user` may see, as an attachment in `export_format`."""
    if export_format not in exports.CONTENT_TYPES:
        raise InputError(f"Parameter 'format' must be one of {', '.join(exports.CONTENT_TYPES)}.")
    chunks = exports.export_chunks(get_visible_result(study, user), export_format, study.name)
    return _build_attachment(chunks, f"study-{study.pk}", export_format)


def download_rows(study: Study, user: User) -> StreamingHttpResponse:
    """Return a CSV attachment: an audit's false positives of shortcuts, or each row with its cluster."""
    require_reader(study.dataset, user)
    result = get_result(study)
    if result.tool == "audit":
        table = exports.export_shortcut_errors(
            result, load_input(study.dataset, study.config), study.row_labels
        )
        return _build_attachment(iter_csv_chunks(*table), f"study-{study.pk}-against-shortcuts")
    if result.tool == "clusters":
        study_input = load_input(study.dataset, study.config, all_columns=True)
        table = exports.export_cluster_rows(result, study_input, study.row_labels)
        return _build_attachment(iter_csv_chunks(*table), f"study-{study.pk}-clusters")
    raise InputError(
        "Only audit and clusters studies have a row export. Score the rows by a description instead."
    )


def download_scored_rows(scoring: Scoring, user: User) -> StreamingHttpResponse:
    """Return a CSV attachment with each row's score. Raises InputError until the job has finished."""
    study, scores = scoring.study, array("f", bytes(scoring.scores))
    require_reader(study.dataset, user)
    if len(scores) < len(labels := study.row_labels):
        raise InputError("Not every row is scored yet.")
    study_input = load_input(study.dataset, study.config, all_columns=True)
    table = exports.export_scored_rows(get_result(study), study_input, labels, scoring.description, scores)
    return _build_attachment(iter_csv_chunks(*table), f"study-{study.pk}-scores-{scoring.pk}")


def download_ratings(rating_round: RatingRound) -> StreamingHttpResponse:
    """Return a CSV attachment with each output's rating."""
    return _build_attachment(iter_csv_chunks(*list_rated_rows(rating_round)), f"ratings-{rating_round.pk}")


def _build_attachment(chunks: Iterable[bytes], name: str, extension: str = "csv") -> StreamingHttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=f"{name}.{extension}")
    return StreamingHttpResponse(
        chunks,
        content_type=f"{exports.CONTENT_TYPES[extension]}; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )
