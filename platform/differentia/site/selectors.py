"""The counts and the suggested next steps on the home page."""

from collections.abc import Iterator
from dataclasses import dataclass

from annotation.accounts.models import User
from annotation.pool.selectors.counters import PoolCounts, get_pool_counts
from annotation.registry.models import ModelVersion
from annotation.registry.selectors import get_active_versions
from annotation.studies.models import Study
from annotation.voting.selectors import counts
from annotation.voting.selectors.questions import get_answerable_questions


@dataclass(frozen=True)
class Overview:
    pool: PoolCounts
    open_question_count: int
    vote_count: int
    model_version_count: int
    promoted_count: int
    study_count: int


@dataclass(frozen=True)
class NextStep:
    reason: str
    action: str
    url_name: str


def get_overview(user: User) -> Overview:
    return Overview(
        pool=get_pool_counts(),
        open_question_count=counts.count_open_questions(),
        vote_count=counts.count_live_votes(),
        model_version_count=ModelVersion.objects.count(),
        promoted_count=len(get_active_versions()),
        study_count=Study.objects.filter_visible_to(user).count(),
    )


def suggest_next_steps(user: User, overview: Overview) -> Iterator[NextStep]:
    """Yield the steps that `user` can take, starting with those that block other users."""
    if user.is_admin and counts.count_pending_campaigns():
        yield NextStep("A campaign is waiting for your approval.", "See campaigns", "voting:campaigns")
    if user.is_admin and counts.count_unconfirmed_payout_batches():
        yield NextStep("Say whether earlier earnings have been paid.", "See campaigns", "voting:campaigns")
    if user.is_curator and counts.count_flagged_questions():
        yield NextStep("Some questions were reported or disputed.", "Review them", "voting:review")
    if user.is_curator and overview.pool.short:
        yield NextStep("Some hypotheses are short of samples.", "Open the pool", "pool:list")
    if get_answerable_questions(user).exists():
        yield NextStep("Questions are waiting for votes.", "Vote", "voting:home")
    elif not user.is_analyst:
        yield NextStep(
            "There are no questions for you just now. Come back later.", "See your work", "voting:home"
        )
    elif user.is_curator and not overview.pool.generating:
        yield NextStep(
            "Say what a text may be like, and a model writes samples.", "Add a hypothesis", "pool:add"
        )
    if (
        user.is_admin
        and overview.pool.positives
        and overview.pool.negatives
        and not overview.model_version_count
    ):
        yield NextStep("The verified pool has samples to learn from.", "Retrain", "training:home")
    if user.is_analyst:
        yield NextStep(
            "Upload two groups of texts and read how they differ.", "Compare texts", "studies:upload"
        )
