"""Create checks, in which voters judge a description, and promote their verdicts into the pool."""

import random
from collections.abc import Iterator
from datetime import timedelta
from itertools import count as count_from

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.accounts.models import User
from annotation.jobs.services import start_job
from annotation.notifications.events import EventType
from annotation.notifications.services import emit_event
from annotation.pool.models import Hypothesis, Origin
from annotation.pool.services.hypotheses import get_or_add_hypothesis
from annotation.pool.services.samples import add_real_samples
from annotation.studies.models import Check, CheckedText, Study
from annotation.studies.permissions import require_owner
from annotation.studies.selectors import check_status
from annotation.studies.selectors.checks import list_reusable_campaigns, measure_checks
from annotation.studies.selectors.model_sets import get_study_models
from annotation.studies.selectors.studies import get_description, load_input
from annotation.voting.kinds import Kind
from annotation.voting.models import Campaign
from annotation.voting.services.campaigns import create_campaign, get_or_create_default_campaign
from annotation.voting.services.questions import MAX_TEXT_LENGTH, QuestionSpec, create_questions
from inference.errors import InputError
from inference.progress import Progress
from inference.studies.check_sampling import (
    MAX_QUESTIONS,
    MIN_QUESTIONS,
    GroupSample,
    compute_pair_scores,
    sample_groups,
)

NOTIFICATION_WINDOW = timedelta(days=1)
DISCLOSURE_NOTICE = (
    "The sampled texts will be shown in full to everyone who votes in the campaign: people with an account "
    "here, paid crowdworkers whom an admin invites and, if the admin chooses that channel, everyone in the "
    "connected Label Studio. Admins can read them at once, and curators once the campaign is "
    "approved."
)


def create_pending_campaign(name: str, owner: User) -> Campaign:
    """Create a campaign that awaits approval. If `name` is in use, a number is appended."""
    used_names = set(Campaign.objects.filter(name__startswith=name).values_list("name", flat=True))
    candidates = (name if number == 1 else f"{name} ({number})" for number in count_from(1))
    unique_name = next(candidate for candidate in candidates if candidate not in used_names)
    return create_campaign(
        unique_name, owner, votes_per_question=get_or_create_default_campaign().votes_per_question
    )


@transaction.atomic
def start_check(
    study: Study,
    user: User,
    *,
    description: str,
    group: str = "",
    mode: str = Check.Mode.SINGLE,
    count: int = 60,
    campaign: int | None = None,
    notice_accepted: bool,
) -> Check:
    """Create a check of `description` with `count` questions, and queue the job that samples its texts.

    An identical active check is returned instead, so that no question is paid twice. `campaign` is the id of
    an earlier check's campaign; by default a pending one is created. Raises PermissionDenied unless `user`
    owns the data set, and InputError for an invalid argument.
    """
    require_owner(study.dataset, user)
    if not notice_accepted:
        raise InputError(f"Parameter 'notice_accepted' must be true. {DISCLOSURE_NOTICE}")
    if not MIN_QUESTIONS <= count <= MAX_QUESTIONS:
        raise InputError(f"Parameter 'count' must be from {MIN_QUESTIONS} to {MAX_QUESTIONS}, not {count}.")
    group_result, tested_description = get_description(study, group, description)
    reused_campaign = list_reusable_campaigns(user).filter(pk=campaign).first() if campaign else None
    if campaign and not reused_campaign:
        raise InputError(
            f"Campaign {campaign} is closed, or is not the campaign of one of your earlier checks."
        )
    Study.objects.select_for_update().only("pk").get(pk=study.pk)  # serializes concurrent requests
    identical_checks = study.checks.filter(
        group=group_result.name, description=description, mode=mode, count=count
    )
    if active_check := _find_active_check(
        identical_checks.filter(campaign=reused_campaign) if reused_campaign else identical_checks
    ):
        return active_check
    check = Check.objects.create(
        dataset=study.dataset,
        study=study,
        group=group_result.name,
        description=description,
        mode=mode,
        count=count,
        model_accuracy=tested_description.accuracy,
        model_interval=tested_description.interval,
        campaign=reused_campaign or create_pending_campaign(f"Check of study {study.pk}", user),
    )
    check.job = start_job(
        "studies.check",
        {"check_id": check.pk},
        title="Draw texts for people",
        owner=user,
        url=check.get_absolute_url(),
    )
    check.save(update_fields=["job"])
    return check


def create_check_questions(check: Check, progress: Progress) -> None:
    """Sample the check's held-out texts, score them, and create its questions in random order.

    Copies of a text share one question. Raises InputError if a group has no text that is short enough.
    """
    study = check.study
    assert study is not None, "Deleting a study deletes its unfinished checks."
    group_result, description = get_description(study, check.group, check.description)
    texts = load_input(check.dataset, study.config).texts
    held_out_texts = {
        group: [texts[row] for row in rows if len(texts[row]) <= MAX_TEXT_LENGTH]
        for group, rows in group_result.comparison.held_out_rows.items()
    }
    if not all(held_out_texts.values()):
        raise InputError(f"A group has no held-out text within the limit of {MAX_TEXT_LENGTH:,} characters.")
    is_pairwise = check.mode == Check.Mode.PAIRS
    count = check.count if is_pairwise else check.count // 2
    target, reference = sample_groups(
        description, held_out_texts, count, check.pk, get_study_models(study), progress
    )

    rng = random.Random(check.pk)
    items = list(
        _build_pair_questions(check, target, reference, rng)
        if is_pairwise
        else _build_single_questions(check, target, reference)
    )
    # Voters get questions in order, and must not be able to tell a text's group from its position.
    rng.shuffle(items)
    with transaction.atomic():
        # Without the lock, texts could become questions just after their data set was erased.
        if not Check.objects.select_for_update().filter(pk=check.pk).first():
            return
        # Copies of a text each count in the estimate, but people are paid for one question.
        distinct_specs = {tuple(spec.subject.values()): spec for spec, _, _ in items}
        questions = dict(
            zip(distinct_specs, create_questions(check.campaign, distinct_specs.values()), strict=True)
        )
        CheckedText.objects.bulk_create(
            CheckedText(
                human_check=check,
                question=questions[tuple(spec.subject.values())],
                is_target=is_target,
                score=score,
            )
            for spec, is_target, score in items
        )
        check.other_scores = {"own": target.unjudged_scores, "other": reference.unjudged_scores}
        check.save(update_fields=["other_scores"])


@transaction.atomic
def set_consent(check: Check, user: User, has_consent: bool) -> None:
    """Set whether curators may promote the check's texts. Raises InputError once they are promoted."""
    require_owner(check.dataset, user)
    if not Check.objects.filter(pk=check.pk, hypothesis=None).update(
        consented_at=timezone.now() if has_consent else None
    ):
        raise InputError("These texts are already in the pool. Delete the data set to take them out.")
    check.refresh_from_db()


@transaction.atomic
def promote_check(check: Check, curator: User) -> Hypothesis:
    """Add the check's description to the pool, and return its hypothesis.

    Verdicts on single texts become samples. A pairwise verdict does not label either text, so it gives none.
    Raises InputError without the owner's consent or without verdicts.
    """
    if not Check.objects.select_for_update().filter(pk=check.pk, consented_at__isnull=False).first():
        raise InputError("The data set's owner has not agreed to put these texts into the pool.")
    questions = list(check.get_questions())
    if not any(question.verdict for question in questions):
        raise InputError("Nobody has judged these texts yet.")
    assert check.study is not None or check.hypothesis is not None
    hypothesis = check.hypothesis or get_or_add_hypothesis(
        check.description, curator, **_get_authorship(check)
    )
    add_real_samples(hypothesis, questions, source=check.dataset.source)
    check.hypothesis = hypothesis
    check.save(update_fields=["hypothesis"])
    return hypothesis


def notify_finished_checks() -> None:
    """Emit an event for each check that finished within NOTIFICATION_WINDOW. `emit_event` drops repeats."""
    recent_texts = CheckedText.objects.filter(question__decided_at__gt=timezone.now() - NOTIFICATION_WINDOW)
    checks = Check.objects.filter(pk__in=recent_texts.values("human_check")).exclude(
        texts__question__verdict=""
    )
    for check in checks.only("study", "dataset__owner").select_related("dataset"):
        emit_event(
            EventType.CHECK_DONE,
            path=check.get_absolute_url(),
            data={"check": check.pk, "study": check.study_id},
            key=str(check.pk),
            user_ids=[check.dataset.owner_id],
        )


def _find_active_check(checks: QuerySet[Check]) -> Check | None:
    candidates = list(checks.select_related("campaign", "job"))
    measurements = measure_checks(candidates)
    statuses = ((check, check_status.get_check_status(check, measurements[check.pk])) for check in candidates)
    return next((check for check, status in statuses if status.is_active), None)


def _get_authorship(check: Check) -> dict[str, str]:
    assert check.study is not None
    group_result, description = get_description(check.study, check.group, check.description)
    if description.source == "user":
        return {"origin": Origin.PERSON, "written_by": str(check.study.owner or "")}
    return {"origin": Origin.MODEL, "written_by": group_result.comparison.models.get("proposer", "")}


def _build_single_questions(
    check: Check, target: GroupSample, reference: GroupSample
) -> Iterator[tuple[QuestionSpec, bool, float]]:
    for sample in (target, reference):
        for text, score in zip(sample.texts, sample.scores, strict=True):
            yield (
                QuestionSpec(Kind.HOLDS, {"hypothesis": check.description, "text": text}),
                sample is target,
                score,
            )


def _build_pair_questions(
    check: Check, target: GroupSample, reference: GroupSample, rng: random.Random
) -> Iterator[tuple[QuestionSpec, bool, float]]:
    for target_text, reference_text, score in zip(
        target.texts, reference.texts, compute_pair_scores(target.scores, reference.scores), strict=True
    ):
        is_target_first = rng.random() < 0.5
        first, second = (target_text, reference_text) if is_target_first else (reference_text, target_text)
        yield (
            QuestionSpec(Kind.PAIR, {"hypothesis": check.description, "first": first, "second": second}),
            is_target_first,
            score,
        )
