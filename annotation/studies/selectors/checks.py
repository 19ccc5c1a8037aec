"""Measure checks from their verdicts. No result is stored, so a changed vote takes effect at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from annotation.accounts.models import User
from annotation.studies.models import Check, CheckedText
from annotation.voting.models import Campaign, Question
from inference.studies.check_sampling import compute_pair_scores
from inference.studies.estimate import (
    AccuracyEstimate,
    JudgedSample,
    estimate_from_pairs,
    estimate_from_single_texts,
)

# Whether the text is in the target group, the verifier's score, and the verdict.
type JudgedItem = tuple[bool, float, str]


@dataclass(frozen=True)
class CheckMeasurement:
    """A check's progress, and its estimates once it has enough verdicts."""

    question_count: int
    decided_count: int
    open_count: int  # questions that still take votes
    sample_size: int  # sampled rows or pairs, which is more than `question_count` if some are copies
    votes_alone: AccuracyEstimate | None = None
    combined: AccuracyEstimate | None = None  # PPI++, from the votes and the verifier's scores


def measure_checks(checks: Iterable[Check]) -> dict[int, CheckMeasurement]:
    """Return the measurement of each of `checks`, by check id, with one query."""
    checks = list(checks)
    items_by_check: dict[int, list[JudgedItem]] = defaultdict(list)
    statuses: dict[int, dict[int, str]] = defaultdict(dict)  # by check and question
    rows = CheckedText.objects.filter(human_check__in=checks).values_list(
        "human_check", "is_target", "score", "question", "question__verdict", "question__status"
    )
    for check_id, is_target, score, question_id, verdict, status in rows:
        items_by_check[check_id].append((is_target, score, verdict))
        statuses[check_id][question_id] = status
    measurements = {}
    for check in checks:
        counts = Counter(statuses[check.pk].values())
        measurements[check.pk] = CheckMeasurement(
            counts.total(),
            counts[Question.Status.DECIDED],
            counts[Question.Status.OPEN],
            len(items_by_check[check.pk]),
            *_estimate_accuracy(check, [item for item in items_by_check[check.pk] if item[2]]),
        )
    return measurements


def _estimate_accuracy(check: Check, decided_items: Sequence[JudgedItem]) -> list[AccuracyEstimate]:
    """Return the estimates without and with the verifier's scores, or none if the verdicts are too few."""
    unjudged_scores = check.other_scores
    if check.mode == Check.Mode.PAIRS and decided_items:
        wins = [
            0.5 if verdict == "tie" else float((verdict == "first") == is_target)
            for is_target, _, verdict in decided_items
        ]
        unjudged_pairs = compute_pair_scores(unjudged_scores["own"], unjudged_scores["other"])
        pairs = JudgedSample(wins, [score for _, score, _ in decided_items], unjudged_pairs)
        return [estimate_from_pairs(pairs, use_scores=use_scores) for use_scores in (False, True)]
    if len({is_target for is_target, _, _ in decided_items}) < 2:
        return []
    samples = []
    for key, is_target_group in (("own", True), ("other", False)):
        items = [item for item in decided_items if item[0] == is_target_group]
        verdicts = [float(verdict == "yes") for _, _, verdict in items]
        samples.append(JudgedSample(verdicts, [score for _, score, _ in items], unjudged_scores[key]))
    return [estimate_from_single_texts(*samples, use_scores=use_scores) for use_scores in (False, True)]


def list_reusable_campaigns(owner: User) -> QuerySet[Campaign]:
    """Return the unclosed campaigns of earlier checks of the data sets of `owner`."""
    campaign_ids = Check.objects.filter(dataset__owner=owner).values("campaign")
    return Campaign.objects.filter(pk__in=campaign_ids).exclude(status=Campaign.Status.CLOSED)


def is_check_unused(check: Check) -> bool:
    """Return whether no question of the check has a vote or a verdict."""
    return not check.texts.filter(Q(question__votes__isnull=False) | Q(question__verdict__gt="")).exists()
