from collections.abc import Iterable
from typing import Any

from annotation.studies.core.config import ClustersConfig
from differentia.api.study_functions import add_study_keywords, run_on_columns
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet
from inference.studies.renderable import RenderableStudyResult


@add_study_keywords(ClustersConfig)
def clusters(
    texts: Iterable[str],
    labels: Iterable[Any] | None = None,
    *,
    models: ModelSet | None = None,
    progress: Progress = ignore_progress,
    **options: Any,
) -> RenderableStudyResult:
    """Make `k` clusters, or take those in `labels`, and give each a distinct name.

    `result.labels` has each text's cluster, and `result.names` each cluster's name.
    """
    return run_on_columns(ClustersConfig, texts, "labels", labels, options, models, progress)
