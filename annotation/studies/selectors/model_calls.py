"""Estimate each job's model calls by role, for the limit on endpoint requests."""

from annotation.studies.core.config import ClustersConfig
from annotation.studies.models import Scoring, Study
from inference.describe.exact import parse_rule

MIN_GROUP_COUNT = 2


def estimate_study_calls(study_id: int) -> dict[str, int]:
    """Return the expected calls of a study by role, or {} if it was deleted."""
    from inference.describe.search import estimate_model_calls

    study = Study.objects.select_related("dataset").filter(pk=study_id).first()
    if study is None:
        return {}
    comparison_count = _count_comparisons(study)
    return {
        role: count * comparison_count
        for role, count in estimate_model_calls(study.config.build_options()).items()
    }


def estimate_scoring_calls(scoring_id: int) -> dict[str, int]:
    """Return the expected calls of a scoring by role. An exact rule needs none."""
    scorings = Scoring.objects.filter(pk=scoring_id).values_list("description", "study__dataset__rows")
    return {"verifier": sum(row_count for description, row_count in scorings if not parse_rule(description))}


def _count_comparisons(study: Study) -> int:
    """Return the number of groups that the study describes, or its lower bound if that is not yet known."""
    config = study.config
    if config.study_type not in ("audit", "clusters"):
        return 1
    if isinstance(config, ClustersConfig) and config.k:
        return config.k
    label_counts = [
        len(column["values"]) for column in study.dataset.columns if column["name"] == config.column
    ]
    return max([MIN_GROUP_COUNT, *label_counts])
