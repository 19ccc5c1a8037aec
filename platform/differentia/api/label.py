from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from annotation.files import Table
from annotation.labelling.import_export.codebook import CodeSpec, validate_codes
from annotation.labelling.import_export.columns import (
    SUFFIXES,
    LabelledChunk,
    build_column_names,
    build_columns,
)
from differentia.api.columns import TEXT_COLUMN, build_table
from inference.describe.options import check_wording
from inference.errors import InputError
from inference.labelling.prediction import Predictor, build_zero_shot_predictor
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import ModelSet, current_models

if TYPE_CHECKING:
    from annotation.labelling.import_export.downloads import HumanLabels

CHUNK_SIZE = 5000


@dataclass(frozen=True)
class LabelResult:
    """Each dictionary maps a hypothesis, or a project's name for it, to one value per text.

    All three values of a blank text are None.
    """

    labels: dict[str, list[bool | None]]
    probabilities: dict[str, list[float | None]]
    sources: dict[str, list[str | None]]

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the columns that `differentia label` writes, for `pandas.DataFrame` or `assign`."""
        columns: list[list[Any]] = []
        for name, labels in self.labels.items():
            answers = [None if label is None else "yes" if label else "no" for label in labels]
            columns += [answers, self.probabilities[name], self.sources[name]]
        return dict(zip(build_column_names([], list(self.labels)), columns, strict=True))


@dataclass(frozen=True)
class Labeller:
    names: list[str]
    predict: Predictor
    human_labels: HumanLabels | None = None

    def label_table(self, table: Table, text_column: str, progress: Progress) -> LabelledChunk:
        texts = table.get_texts(text_column)
        human_labels = self.human_labels.get_labels(texts) if self.human_labels else None
        return LabelledChunk(table, self.predict(texts, progress), human_labels)


def label(
    texts: Iterable[str],
    hypotheses: Iterable[str] | str | None = None,
    *,
    project: int | None = None,
    models: ModelSet | None = None,
    progress: Progress = ignore_progress,
) -> LabelResult:
    """Predict for each text whether each hypothesis holds. `texts` is a list or a pandas column.

    With `hypotheses`, the verifier scores every pair, and no database is needed. With `project`, the id of a
    labelling project on this install, its classifiers are used. Invalid input raises `InputError`.
    """
    if (hypotheses is None) == (project is None):
        raise InputError("Pass either hypotheses or a project, and not both.")
    values = [text.strip() for text in build_table("The input", texts, {}).get_column(TEXT_COLUMN)]
    if project is not None:
        labeller = load_project_labeller(project, progress)
    else:
        wordings = list(dict.fromkeys([hypotheses] if isinstance(hypotheses, str) else hypotheses or ()))
        for wording in wordings:
            check_wording(wording)
        predictor = build_labeller([CodeSpec(wording) for wording in wordings], models).predict
        labeller = Labeller(wordings, predictor)

    columns: list[list[Any]] = [[] for _ in range(len(SUFFIXES) * len(labeller.names))]
    for start in range(0, len(values), CHUNK_SIZE):
        batch = values[start : start + CHUNK_SIZE]
        step = scale_progress(progress, start / len(values), (start + len(batch)) / len(values))
        chunk = labeller.label_table(
            Table("The input", [TEXT_COLUMN], [batch], range(len(batch))), TEXT_COLUMN, step
        )
        for column, cells in zip(
            columns, build_columns(chunk.probabilities, chunk.human_labels), strict=True
        ):
            column += cells
    answers, probabilities, sources = (
        dict(zip(labeller.names, columns[index :: len(SUFFIXES)], strict=True))
        for index in range(len(SUFFIXES))
    )
    labels = {name: [cell and cell == "yes" for cell in cells] for name, cells in answers.items()}
    return LabelResult(labels, probabilities, sources)


def build_labeller(codes: Sequence[CodeSpec], models: ModelSet | None = None) -> Labeller:
    """Return a zero-shot Labeller for `codes`. Raise InputError if one is invalid."""
    codes = validate_codes(codes)
    predictor = build_zero_shot_predictor([code.hypothesis for code in codes], models or current_models())
    return Labeller([code.name for code in codes], predictor)


def load_project_labeller(project_id: int, progress: Progress = ignore_progress) -> Labeller:
    """Read a project's latest classifiers and the labels of its voters. The result needs no database."""
    with _open_database():
        from annotation.labelling.import_export.downloads import HumanLabels
        from annotation.labelling.models import Project
        from annotation.labelling.selectors import copy_classifiers
        from annotation.labelling.services.runs import load_predictor

        if (project := Project.objects.filter(pk=project_id).first()) is None:
            raise InputError(f"There is no labelling project {project_id}.")
        classifiers = copy_classifiers(project)
        predictor = load_predictor(project, classifiers, progress)
        return Labeller([row.name for row in classifiers], predictor, HumanLabels(project, classifiers))


@contextmanager
def _open_database() -> Iterator[None]:
    from differentia.stack.session import is_new_install, open_database

    if is_new_install():
        raise InputError(
            "This install has no labelling projects. Check DIFFERENTIA_DATA_DIR or DATABASE_URL."
        )
    with open_database():
        yield
