"""`run_study`, which every page, endpoint, command and Python function calls to run a study."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from annotation.studies.core.grouping import create_grouping
from annotation.studies.core.inputs import StudyInput
from inference.describe.options import Options
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import ModelSet
from inference.studies.grouping import RowGrouping
from inference.studies.results import GroupResult, StudyResult
from inference.studies.run import describe_all_groups

type GroupDescriber = Callable[[Sequence[str], RowGrouping, Options, ModelSet, Progress], list[GroupResult]]

CLUSTERING_PROGRESS = 0.15  # the fraction of the progress bar that clustering and its map take


def run_study(
    study_input: StudyInput,
    models: ModelSet,
    progress: Progress = ignore_progress,
    *,
    pool: tuple[str, ...] | None = None,
    grouping: RowGrouping | None = None,
    describe: GroupDescriber = describe_all_groups,
) -> StudyResult:
    """Assign the texts to groups, describe each group, and return the result.

    The server passes its curated hypotheses as `pool`, the stored `grouping` of a job that resumes, and a
    `describe` function that distributes the groups over its workers.
    """
    config = study_input.config
    grouping_fraction = CLUSTERING_PROGRESS if config.study_type == "clusters" else 0
    grouping = grouping or create_grouping(
        study_input, models, scale_progress(progress, 0, grouping_fraction)
    )
    options = replace(config.build_options(), pool=pool)
    group_results = describe(
        study_input.texts, grouping, options, models, scale_progress(progress, grouping_fraction, 1)
    )
    return StudyResult(
        config.study_type, group_results, grouping.notes, grouping.points, list(grouping.labels)
    )
