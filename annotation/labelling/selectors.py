"""Read-only queries that the pages and the API share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count, Max, Prefetch, QuerySet

from annotation.accounts.models import User
from annotation.labelling.import_export.codebook import CodeSpec
from annotation.labelling.models import ClassifierVersion, Code, Item, LabelRun, Project, RunClassifier
from annotation.labelling.storage import get_logits, get_texts, load_evidence
from annotation.pool.models import Hypothesis
from annotation.studies import tables
from annotation.studies.models import Dataset
from annotation.voting.models import Campaign, Question
from inference.errors import InputError
from inference.labelling.evidence import UNLABELLED, Evidence
from inference.labelling.state import StopReason

REVIEW_COUNT = 15
STATUS_LABELS = {
    "preparing": "Scoring rows",
    "training": "Training",
    "auditing": "Auditing",
    StopReason.TARGET_MET: "Target met",
    StopReason.FLAT: "Curve is flat",
    StopReason.BUDGET: "Budget spent",
    StopReason.NO_POSITIVES: "No positives found",
    StopReason.EXHAUSTED: "Every text asked",
    StopReason.OWNER: "Finished early",
    StopReason.EXACT_RULE: "Exact rule",
}


class ReviewText(NamedTuple):
    text_index: int
    text: str
    label: str | None
    probability: float | None  # The model's, of yes.
    state: dict[str, str]


def get_visible_projects(user: User) -> QuerySet[Project]:
    projects = Project.objects.select_related("campaign", "dataset", "owner", "job")
    projects = projects.defer("dataset__preview", "job__log", "embedder")
    return projects if user.is_admin else projects.filter(owner=user)


def get_visible_codes(user: User) -> QuerySet[Code]:
    return _prefetch_versions(Code.objects.filter(project__in=get_visible_projects(user)))


def get_visible_runs(user: User) -> QuerySet[LabelRun]:
    """Return the runs that `user` may see. A run on another user's data set requires it to be shared."""
    runs = LabelRun.objects.filter(project__in=get_visible_projects(user))
    return runs.filter(dataset__in=Dataset.objects.filter_visible_to(user)).select_related("dataset", "job")


def get_codes(project: Project) -> list[Code]:
    return list(_prefetch_versions(project.codes.all()))


def resolve_text_column(dataset: Dataset, column: str = "") -> str:
    """Return the stored name of `column`, or that of the column with the texts."""
    default = next((profile["name"] for profile in dataset.columns if profile["kind"] == "text"), "1")
    return tables.resolve_column_name(dataset, column or default)


def get_pool_codes(user: User, hypothesis_ids: Sequence[int]) -> list[CodeSpec]:
    """Return a CodeSpec for each pool hypothesis. Raise InputError for a non-curator or an unknown id."""
    if hypothesis_ids and not user.is_curator:
        raise InputError("Only curators can pick hypotheses from the pool.")
    texts = dict(Hypothesis.objects.filter(pk__in=hypothesis_ids).values_list("pk", "text"))
    if missing := [pk for pk in hypothesis_ids if pk not in texts]:
        raise InputError(f"The pool has no hypothesis {missing[0]}.")
    return [CodeSpec(texts[pk]) for pk in dict.fromkeys(hypothesis_ids)]


def get_code_status(code: Code) -> str:
    """Return a key of STATUS_LABELS."""
    if code.counts is None:
        return "preparing"
    state = code.get_planner_state()
    return state.stop_reason or ("training" if state.is_training else "auditing")


def get_project_status(project: Project) -> str:
    """Return "finished", "asking", or "campaign_" and the reason why the campaign is blocked."""
    campaign = project.campaign
    if project.finished_at:
        return "finished"
    if campaign.status != Campaign.Status.OPEN:
        return f"campaign_{campaign.status}"
    if campaign.budget is not None and campaign.budget < campaign.spent + campaign.pay_per_vote:
        return "campaign_budget_spent"
    return "asking"


def get_current_quality(code: Code) -> dict[str, Any] | None:
    """Return the latest audit. `is_current` is false if the classifier was refitted since."""
    versions = list(code.versions.all())
    if audited := [version for version in versions if version.quality]:
        return {
            **audited[-1].quality,
            "version": audited[-1].number,
            "is_current": audited[-1] == versions[-1],
        }
    return None


def get_review_texts(code: Code) -> dict[str, list[ReviewText]]:
    """Return the model's least certain labels, the verdicts that it disputes, and undecided questions."""
    if code.counts is None or get_code_status(code) == StopReason.EXACT_RULE:
        return {"likely_errors": [], "disputed": [], "undecided": []}
    evidence, logits = load_evidence(code), get_logits(code)
    probabilities = np.exp(-np.logaddexp(0, -logits))
    # The owner may vote too, so the model's prediction is never shown for a text with an undecided question.
    candidates = np.flatnonzero(evidence.is_available)
    uncertain = candidates[np.argsort(np.abs(logits[candidates]))[:REVIEW_COUNT]].tolist()
    undecided = [
        observation.text_index
        for observation in evidence.observations
        if observation.yes_count
        and observation.no_count
        and evidence.labels[observation.text_index] == UNLABELLED
    ][:REVIEW_COUNT]
    disputed = [pair for pair in code.disputed if evidence.labels[pair[0]] == (pair[1] < 0.5)][:REVIEW_COUNT]
    texts = get_texts(code.project, [*uncertain, *undecided, *(index for index, _ in disputed)])

    def build_text(index: int, label: bool | None = None, probability: float | None = None) -> ReviewText:
        answer = None if label is None else "yes" if label else "no"
        return ReviewText(index, texts[index], answer, probability, get_label_state(evidence, index))

    return {
        "likely_errors": [
            build_text(index, logits[index] >= 0, float(probabilities[index])) for index in uncertain
        ],
        "disputed": [build_text(index, probability < 0.5, probability) for index, probability in disputed],
        "undecided": list(map(build_text, undecided)),
    }


def get_label_state(evidence: Evidence, text_index: int) -> dict[str, str]:
    """Return what a correction of this text depends on, to detect a stale page."""
    label = evidence.labels[text_index] if text_index < len(evidence.labels) else UNLABELLED
    return {"label of people": "" if label == UNLABELLED else "yes" if label else "no"}


def get_changed_codes(codes: QuerySet[Code]) -> dict[int, str]:
    """Return the current watermark of each prepared code among `codes` whose stored one differs."""
    rows = codes.exclude(prior=None).annotate(
        updated_at=Max("items__question__updated_at"),
        row_count=Count("items"),
        skip_count=Count("items__question__skips"),
    )
    fields = ("pk", "watermark", "updated_at", "row_count", "skip_count")
    return {
        code_id: current
        for code_id, stored, *values in rows.values_list(*fields)
        if (current := " ".join(map(str, values))) != stored
    }


def get_training_questions(codes: QuerySet[Code]) -> QuerySet[Question]:
    """Return the questions of `codes` without the audit sample, on which no model may be trained."""
    return Question.objects.filter(
        pk__in=Item.objects.filter(code__in=codes, is_audit=False).values("question")
    )


def require_classifiers(project: Project) -> None:
    """Raise InputError unless every code of `project` has a classifier."""
    if project.codes.filter(counts__isnull=True).exists():
        raise InputError(f"Project {project.pk} is still scoring its rows. Try again when it has finished.")


def copy_classifiers(project: Project) -> list[RunClassifier]:
    """Return an unsaved copy of the latest classifier of each code."""
    require_classifiers(project)
    codes = list(project.codes.filter(counts__isnull=False))
    versions = ClassifierVersion.objects.filter(code__project=project).defer(None)
    latest = {
        version.code_id: version for version in versions.order_by("code_id", "-number").distinct("code_id")
    }
    return [
        RunClassifier(
            code=code,
            name=code.name,
            hypothesis=code.hypothesis,
            version=latest[code.pk].number,
            weights=bytes(latest[code.pk].weights),
        )
        for code in codes
    ]


def _prefetch_versions(codes: QuerySet[Code]) -> QuerySet[Code]:
    return codes.prefetch_related(Prefetch("versions", ClassifierVersion.objects.all()))
