from collections.abc import Iterable
from typing import Any

from annotation.studies.core.config import ShiftConfig
from differentia.api.study_functions import add_study_keywords, run_on_columns
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet
from inference.studies.renderable import RenderableStudyResult


@add_study_keywords(ShiftConfig)
def shift(
    texts: Iterable[str],
    times: Iterable[Any],
    *,
    models: ModelSet | None = None,
    progress: Progress = ignore_progress,
    **options: Any,
) -> RenderableStudyResult:
    """Say what changed between earlier and later texts. `times` and `since` are dates, years or periods.

    `result.changed` says whether anything did, and `result.groups[0].trends` has the shares over time.
    """
    options["since"] = str(options.get("since") or "")
    return run_on_columns(ShiftConfig, texts, "times", times, options, models, progress)
