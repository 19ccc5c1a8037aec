"""Run a study on the workers. A study with many groups is split into shards for idle workers to take."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import batched

from django.db import transaction

from annotation.db.advisory_locks import try_advisory_lock
from annotation.jobs.context import JobCancelled, JobContext
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.pool.models import Hypothesis
from annotation.registry.selectors import load_active_models
from annotation.studies.core.pipeline import run_study
from annotation.studies.models import Study, StudyShard
from annotation.studies.selectors.model_sets import get_study_models
from annotation.studies.selectors.studies import get_group_result, get_result, load_input
from annotation.studies.services.studies import HYPOTHESIS_JOB, SHARD_JOB
from inference.describe.options import Options
from inference.progress import Progress, scale_progress
from inference.runtime import ModelSet
from inference.studies import results
from inference.studies.grouping import RowGrouping
from inference.studies.run import (
    check_group_hypothesis,
    deduplicate_cluster_names,
    describe_all_groups,
    describe_groups,
    get_cluster_name,
    list_group_names,
)

# The groups of a shard share their embeddings, and clusters are cheaper to describe than classes.
GROUPS_PER_SHARD = {"audit": 2, "clusters": 8}
MAX_SHARD_WORKERS = 7


def execute_study(context: JobContext, study: Study) -> None:
    """Compute and store the result. A job with a checkpoint resumes from its finished shards."""
    study_input, grouping = load_input(study.dataset, study.config), None
    if context.checkpoint:
        points = [results.MapPoint(**point) for point in context.checkpoint["points"]]
        grouping = replace(
            _restore_grouping(study, study_input.units), notes=context.checkpoint["notes"], points=points
        )
    else:
        study.model_set = load_active_models().to_dict()
    describe = partial(_describe_in_shards, context, study)
    result = run_study(
        study_input,
        get_study_models(study),
        context.report_progress,
        pool=_load_pool(),
        grouping=grouping,
        describe=describe,
    )
    headline = next(
        (group_result.descriptions[0].text for group_result in result.groups if group_result.descriptions), ""
    )
    with transaction.atomic():
        Study.objects.filter(pk=study.pk).update(result=result.to_dict(), headline=headline)
        study.shards.all().delete()
        context.save_checkpoint({})


def execute_shards(context: JobContext, study: Study) -> None:
    """Process shards of a study that another job runs, until that job ends or none is left."""

    def report_progress(fraction: float, message: str) -> None:
        if not Job.objects.filter_unfinished().filter(pk=study.job_id or 0, cancel_requested=False).exists():
            raise JobCancelled
        context.report_progress(fraction, message)

    if study.shards.filter(group_results__isnull=True).exists():
        study_input = load_input(study.dataset, study.config)
        grouping, options = _restore_grouping(study, study_input.units), _build_options(study)
        _process_shards(study, study_input.texts, grouping, options, get_study_models(study), report_progress)


def execute_hypothesis_test(context: JobContext, study: Study, group: str, hypothesis: str) -> None:
    """Test `hypothesis`, corrected for all earlier tests of the study, and add it to the stored result."""
    # Counted before the result is read, so that a test that finishes in between is not missed.
    concurrent_count = (
        study.related_jobs.filter_unfinished().filter(kind=HYPOTHESIS_JOB, pk__lt=context.job.pk).count()
    )
    study.refresh_from_db(fields=["result"])
    result, study_input = get_result(study), load_input(study.dataset, study.config)
    group_result, grouping = get_group_result(result, group), _restore_grouping(study, study_input.units)
    if len(result.groups) == 1:
        grouping = replace(grouping, pair=(group_result.name, group_result.against))
    description = check_group_hypothesis(
        hypothesis,
        study_input.texts,
        grouping,
        group_result,
        _build_options(study),
        get_study_models(study),
        context.report_progress,
        prior_test_count=concurrent_count + sum(item.test_count for item in result.groups),
    )
    with transaction.atomic():
        for locked_study in Study.objects.select_for_update().filter(pk=study.pk):
            result = get_result(locked_study)
            groups = [
                item.add_description(description) if item.name == group else item for item in result.groups
            ]
            locked_study.result = replace(result, groups=groups).to_dict()
            locked_study.save(update_fields=["result"])


def _describe_in_shards(
    context: JobContext,
    study: Study,
    texts: Sequence[str],
    grouping: RowGrouping,
    options: Options,
    models: ModelSet,
    progress: Progress,
) -> list[results.GroupResult]:
    if not context.checkpoint:
        _store_grouping(context, study, grouping)
    if not context.checkpoint:  # too few groups for shards
        return describe_all_groups(texts, grouping, options, models, progress)
    while not _process_shards(study, texts, grouping, options, models, progress):
        time.sleep(1)
    group_results = [group_result for shard in _load_finished_shards(study) for group_result in shard]
    return deduplicate_cluster_names(
        texts, grouping, group_results, options, models, scale_progress(progress, 0.99, 1)
    )


def _process_shards(
    study: Study,
    texts: Sequence[str],
    grouping: RowGrouping,
    options: Options,
    models: ModelSet,
    progress: Progress,
) -> bool:
    """Process each shard that no other worker has locked, and return whether all shards are finished."""
    shard_count, pending_shards = study.shards.count(), study.shards.filter(group_results__isnull=True)
    for shard in list(pending_shards):
        with try_advisory_lock(f"study shard {shard.pk}") as is_locked:
            if not is_locked or not pending_shards.filter(pk=shard.pk).exists():
                continue
            finished_shards = _load_finished_shards(study)
            names = [
                name
                for group_results in finished_shards
                for name in map(get_cluster_name, group_results)
                if name
            ]
            step = scale_progress(
                progress, len(finished_shards) / shard_count, (len(finished_shards) + 1) / shard_count
            )
            reserved_names = names if grouping.study_type == "clusters" else ()
            group_results = describe_groups(
                texts, grouping, shard.group_names, options, models, step, reserved_names
            )
            pending_shards.filter(pk=shard.pk).update(
                group_results=[group_result.to_dict() for group_result in group_results]
            )
    if pending_count := pending_shards.count():
        progress(1 - pending_count / shard_count, "Waiting for other workers")
    return not pending_count


def _load_pool() -> tuple[str, ...] | None:
    return (
        tuple(Hypothesis.objects.filter(retired_at=None).order_by("pk").values_list("text", flat=True))
        or None
    )


def _build_options(study: Study) -> Options:
    return replace(study.config.build_options(), pool=_load_pool())


def _restore_grouping(study: Study, units: Sequence[int] | None) -> RowGrouping:
    return RowGrouping(study.config.study_type, study.row_labels, units=units)


def _load_finished_shards(study: Study) -> list[list[results.GroupResult]]:
    return [
        list(map(results.GroupResult.from_dict, shard.group_results))
        for shard in study.shards.all()
        if shard.group_results
    ]


@transaction.atomic
def _store_grouping(context: JobContext, study: Study, grouping: RowGrouping) -> None:
    """Store the labels and models. With enough groups, also create shards, their jobs and a checkpoint."""
    study.set_row_labels(grouping.labels)
    if not Study.objects.filter(pk=study.pk).update(labels=study.labels, model_set=study.model_set):
        raise JobCancelled
    if grouping.pair:
        return
    names, shard_size = list_group_names(grouping), GROUPS_PER_SHARD[grouping.study_type]
    if len(names) <= shard_size:
        return
    shards = StudyShard.objects.bulk_create(
        StudyShard(study=study, group_names=batch) for batch in batched(names, shard_size)
    )
    context.save_checkpoint({"notes": grouping.notes, "points": list(map(asdict, grouping.points))})
    for _ in range(min(len(shards) - 1, MAX_SHARD_WORKERS)):
        study.related_jobs.add(
            start_job(SHARD_JOB, {"study_id": study.pk}, title=f"Process shards of study {study.pk}")
        )
