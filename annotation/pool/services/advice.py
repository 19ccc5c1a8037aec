"""Suggestions for a hypothesis that is being typed. Those that need a model come from jobs."""

from dataclasses import dataclass
from typing import Any

from annotation.accounts.models import User
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.pool.models import Hypothesis
from annotation.pool.selectors.hypotheses import find_hypothesis
from annotation.pool.validation import clean_hypothesis
from inference.generation.wording import remove_comparatives, suggest_forbidden_words


@dataclass(frozen=True)
class Advice:
    text: str
    without_comparatives: str
    forbidden_words: list[str]
    existing: Hypothesis | None
    # Separate jobs, so that the fast one is not queued behind the generator's work.
    near_duplicates_job: Job
    contrasts_job: Job


def request_advice(text: str, user: User | None) -> Advice:
    """Return the rule-based suggestions for `text`, and start the two jobs that compute the others."""
    text = clean_hypothesis(text)
    wording = remove_comparatives(text)
    arguments: dict[str, Any] = {"text": wording}
    jobs = [
        start_job(kind, arguments, title=f"{title} “{wording}”", owner=user, key=f"{kind} {user} {wording}")
        for kind, title in (
            ("pool.near_duplicates", "Find near-duplicates of"),
            ("pool.contrasts", "Contrast"),
        )
    ]
    return Advice(text, wording, suggest_forbidden_words(wording), find_hypothesis(wording), *jobs)
