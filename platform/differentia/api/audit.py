from collections.abc import Iterable
from typing import Any

from annotation.studies.core.config import AuditConfig
from differentia.api.study_functions import add_study_keywords, run_on_columns
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet
from inference.studies.renderable import RenderableStudyResult


@add_study_keywords(AuditConfig)
def audit(
    texts: Iterable[str],
    labels: Iterable[Any],
    *,
    models: ModelSet | None = None,
    progress: Progress = ignore_progress,
    **options: Any,
) -> RenderableStudyResult:
    """Describe each class against the rest, and flag surface features that give the label away.

    An item of `labels` may be a list of several labels. `result["spam"].descriptions` and
    `result["spam"].shortcuts` hold what was found for one class.
    """
    return run_on_columns(AuditConfig, texts, "labels", labels, options, models, progress)
