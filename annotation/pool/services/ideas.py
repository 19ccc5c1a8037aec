"""Brainstorming: the generator suggests hypotheses, and a curator accepts or rejects each."""

from django.db import transaction
from django.urls import reverse

from annotation.accounts.models import Role, User
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.pool.models import Hypothesis, Idea, Origin
from annotation.pool.selectors.hypotheses import find_hypothesis, list_brainstorm_examples
from annotation.pool.services.hypotheses import add_hypothesis, restore_hypotheses
from inference.errors import InputError

DEFAULT_IDEA_COUNT = 20
MAX_IDEA_COUNT = 200


def start_brainstorm(user: User | None, count: int = DEFAULT_IDEA_COUNT, tag: str = "") -> Job:
    """Start a job that suggests `count` ideas. With `tag`, its examples are the hypotheses with that tag."""
    if not 1 <= count <= MAX_IDEA_COUNT:
        raise InputError(f"The number of ideas must be from 1 to {MAX_IDEA_COUNT}.")
    tag = tag.strip().lower()
    if not list_brainstorm_examples(tag):
        raise InputError(f"The pool has no hypothesis{f' tagged “{tag}”' if tag else ''} to continue from.")
    return start_job(
        "pool.brainstorm",
        {"count": count, "tag": tag},
        title="Brainstorm hypotheses",
        owner=user,
        visible_to_role=Role.CURATOR,
        url=reverse("pool:brainstorm"),
    )


@transaction.atomic
def decide_idea(idea: Idea, user: User | None, *, accept: bool) -> Idea:
    """Accept or reject `idea`. Raises `InputError` for rejecting one that was accepted."""
    idea = Idea.objects.select_for_update().get(pk=idea.pk)
    if idea.accepted and not accept:
        raise InputError(f"“{idea}” is in the pool already. Retire it there.")
    if accept and not idea.accepted:
        idea.hypothesis = find_hypothesis(idea.text) or add_hypothesis(
            idea.text, user, origin=Origin.MODEL, written_by=idea.written_by, source="brainstorm"
        )
        restore_hypotheses(Hypothesis.objects.filter(pk=idea.hypothesis.pk), user)
    idea.accepted = accept
    idea.save()
    return idea
