"""Joins a file's columns with the labels, for downloads and for `differentia label --project`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from numpy.typing import NDArray

from annotation.files import iter_csv_chunks
from annotation.labelling.import_export.codebook import COLUMN_NAMES
from annotation.labelling.import_export.columns import LabelledChunk, build_column_names, build_rows
from annotation.labelling.import_export.writers import CONTENT_TYPES, check_format, encode_rows
from annotation.labelling.models import Code, LabelRun, Project, RunClassifier
from annotation.labelling.selectors import require_classifiers
from annotation.labelling.services import runs
from annotation.labelling.storage import decode_array, get_texts, load_evidence
from annotation.studies import tables
from annotation.studies.models import Dataset
from inference.errors import InputError
from inference.labelling.evidence import UNLABELLED


class HumanLabels:
    """Looks up a project's human labels by text, for rows of another file."""

    def __init__(self, project: Project, classifiers: Sequence[RunClassifier]) -> None:
        codes = project.codes.in_bulk()
        labels = _load_human_labels(project, [codes.get(row.code_id or 0) for row in classifiers])
        texts = get_texts(project, np.flatnonzero((labels != UNLABELLED).any(axis=0)).tolist())
        self._labels, self._indices = labels, {text: index for index, text in texts.items()}

    def get_labels(self, texts: Sequence[str]) -> NDArray[np.int8]:
        """Return one row per classifier and one column per text."""
        return self._labels[:, [self._indices.get(text, -1) for text in texts]]


def download_project(project: Project, file_format: str) -> StreamingHttpResponse:
    """Return the project's data set with its labels. Raise InputError if rows are still being scored."""
    check_format(file_format, project.dataset.rows)
    require_classifiers(project)
    codes = list(project.codes.filter(counts__isnull=False))
    text_indices, labels = decode_array(project.text_indices), _load_human_labels(project, codes)
    # The extra column serves rows without a text, whose index is -1.
    logits = np.array([np.append(decode_array(code.logits), np.float16("nan")) for code in codes])

    def iter_chunks() -> Iterator[LabelledChunk]:
        start = 0
        for table in tables.iter_chunks(project.dataset):
            indices = text_indices[start : (start := start + len(table))]
            probabilities = 0.5 + np.tanh(logits[:, indices].astype(float) / 2) / 2
            yield LabelledChunk(table, probabilities, labels[:, indices])

    names = [code.name for code in codes]
    return _build_download(project.dataset, names, iter_chunks(), f"labels-{project.pk}", file_format)


def download_run(run: LabelRun, file_format: str) -> StreamingHttpResponse:
    """Return the run's data set with its labels. Raise InputError if the run is unfinished."""
    check_format(file_format, run.dataset.rows)
    if not run.finished_at:
        raise InputError("Not every row is labelled yet.")
    classifiers = list(run.classifiers.all())
    human_labels = HumanLabels(run.project, classifiers)

    def iter_chunks() -> Iterator[LabelledChunk]:
        start = 0
        for table in tables.iter_chunks(run.dataset):
            first_shard, last_shard = (
                start // runs.RUN_SHARD_SIZE,
                (start + len(table) - 1) // runs.RUN_SHARD_SIZE,
            )
            shards = run.shards.filter(index__range=(first_shard, last_shard)).order_by("index")
            probabilities = np.hstack([decode_array(shard.probabilities) for shard in shards])
            labels = human_labels.get_labels(table.get_texts(run.text_column))
            yield LabelledChunk(
                table, probabilities[:, start % runs.RUN_SHARD_SIZE :][:, : len(table)], labels
            )
            start += len(table)

    names = [classifier.name for classifier in classifiers]
    return _build_download(
        run.dataset, names, iter_chunks(), f"labels-{run.project_id}-{run.pk}", file_format
    )


def download_codebook(project: Project) -> StreamingHttpResponse:
    """Return the codes and their current guidelines as a CSV file that `read_codebook` accepts."""
    rows = []
    for code in project.codes.select_related("guideline"):
        version = code.guideline.get_current_version()
        examples = ("\n".join(version.yes_examples), "\n".join(version.no_examples))
        rows.append((code.name, code.hypothesis, version.definition, *examples))
    return _build_attachment(iter_csv_chunks(list(COLUMN_NAMES), rows), f"codebook-{project.pk}", "csv")


def _load_human_labels(project: Project, codes: Sequence[Code | None]) -> NDArray[np.int8]:
    """Return one row per code and one column per text, followed by an unlabelled column."""
    labels = np.full((len(codes), project.text_count + 1), UNLABELLED, np.int8)
    for row, code in zip(labels, codes, strict=True):
        if code:
            row[:-1] = load_evidence(code).labels
    return labels


def _build_download(
    dataset: Dataset, code_names: Sequence[str], chunks: Iterable[LabelledChunk], stem: str, file_format: str
) -> StreamingHttpResponse:
    columns = build_column_names([profile["name"] for profile in dataset.columns], code_names)
    return _build_attachment(
        encode_rows(file_format, columns, build_rows(chunks), len(code_names)), stem, file_format
    )


def _build_attachment(content: Iterable[bytes], stem: str, file_format: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=f"{stem}.{file_format}")
    return StreamingHttpResponse(
        content, content_type=CONTENT_TYPES[file_format], headers={"Content-Disposition": disposition}
    )
