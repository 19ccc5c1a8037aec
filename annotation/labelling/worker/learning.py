"""One learning step of a project: refit, rescore, audit, and ask. It runs on a worker of the short queue.

A step reads the votes and commits in one transaction, so a killed worker loses nothing.
"""

import hashlib
import random
import time
from dataclasses import asdict
from datetime import timedelta
from itertools import batched, count

import numpy as np
from django.db import transaction
from django.utils import timezone
from scipy.special import expit
from threadpoolctl import threadpool_limits

from annotation.db.advisory_locks import try_advisory_lock
from annotation.labelling.models import Code, Item, Project
from annotation.labelling.selectors import get_changed_codes
from annotation.labelling.services.lifecycle import finish_project, lock_project, sync_pool
from annotation.labelling.storage import decode_array, encode_array, get_logits, get_texts, load_evidence
from annotation.labelling.worker.corpus_cache import get_corpus
from annotation.voting.kinds import Kind
from annotation.voting.models import Question
from annotation.voting.models.campaigns import MAX_VOTES
from annotation.voting.services.questions import (
    MAX_TEXT_LENGTH,
    QuestionSpec,
    insert_questions,
    set_vote_limit,
    withdraw_questions,
)
from inference.labelling.audit import build_strata
from inference.labelling.classifier import (
    Classifier,
    compute_logits,
    deserialize_classifiers,
    serialize_classifiers,
)
from inference.labelling.corpus import Corpus
from inference.labelling.evidence import UNLABELLED, Evidence, merge_labels
from inference.labelling.learner import Prior, find_disputed_labels, fit_classifier
from inference.labelling.planning import Plan, Planner, should_create_questions
from inference.labelling.quality import Quality, estimate_quality
from inference.labelling.selection import get_expected_answer
from inference.labelling.state import ESCALATION_VOTES, MIN_RESERVE, Goal, StopReason

ACTIVE_VOTER_WINDOW = timedelta(minutes=15)
RESERVE_PER_VOTER = 4
STEP_INTERVAL_SECONDS = 0.4


def advance_project(project: Project) -> None:
    """Run steps until no code has changed. Return at once if another worker is doing so."""
    for step_index in count():
        with try_advisory_lock(f"labelling project {project.pk}") as is_acquired:
            if not is_acquired:
                return
            # Under continuous voting, a step should serve several votes, and leave the CPU to the web server.
            time.sleep(STEP_INTERVAL_SECONDS if step_index > 2 else 0)
            # The fits are small, and further BLAS threads would spin on the web server's cores.
            with threadpool_limits(1, "blas"):
                run_step(project.pk)
            sync_pool(project.pk)
        # Checked without the lock, so that no request is lost between the check and the release.
        if not get_changed_codes(project.codes.all()):
            return


@transaction.atomic
def run_step(project_id: int) -> None:
    """Refit, audit and plan each code whose votes have changed, and create the planned questions."""
    try:
        project = lock_project(project_id)
    except Project.DoesNotExist:
        return
    watermarks = get_changed_codes(project.codes.all())
    if not watermarks:
        return
    corpus, goal = get_corpus(project), _build_goal(project)
    evidence = {code: load_evidence(code) for code in project.codes.filter(pk__in=watermarks).defer(None)}
    # An empty watermark marks a change by the owner or the planner, which does not wait for the next batch.
    due_codes = [
        code
        for code in evidence
        if not code.watermark
        or not code.get_planner_state().is_training
        or should_create_questions(evidence[code], goal)
    ]
    _refit_classifiers(
        {code: evidence[code] for code in due_codes if code.get_planner_state().is_training}, corpus
    )

    plans = {}
    for code in evidence:
        code.watermark = watermarks[code.pk]
        if code in due_codes:
            plans[code] = _plan_code(code, corpus, goal, evidence[code])
        code.counts = _count_labels(code, corpus, evidence[code])
        code.save(update_fields=["state", "disputed", "counts", "watermark"])
    _create_item_questions(project, plans)
    # Last, because these take the campaign's lock, which voters wait for.
    for code, plan in plans.items():
        if plan.escalated_indices:
            items = code.items.filter(text_index__in=plan.escalated_indices)
            items.update(is_escalated=True)
            set_vote_limit(
                items.values_list("question", flat=True), goal.votes_per_question + ESCALATION_VOTES
            )
    stopped_codes = [code for code, plan in plans.items() if plan.state.stop_reason]
    open_items = Item.objects.filter(code__in=stopped_codes, question__status=Question.Status.OPEN)
    withdraw_questions(open_items.values_list("question", flat=True))
    finish_project(project)


def _build_goal(project: Project) -> Goal:
    campaign = project.campaign
    recent_votes = campaign.votes.filter(cast_at__gt=timezone.now() - ACTIVE_VOTER_WINDOW)
    voter_count = recent_votes.values("worker").distinct().count()
    code_count = sum(not state.get("stop_reason") for state in project.codes.values_list("state", flat=True))
    reserve = max(MIN_RESERVE, RESERVE_PER_VOTER * voter_count // max(code_count, 1))
    vote_limit = campaign.votes_per_question
    can_escalate = vote_limit + ESCALATION_VOTES <= min(voter_count, MAX_VOTES) and vote_limit > 1
    return Goal(project.target_f1, project.training_budget, vote_limit, can_escalate, reserve)


def _refit_classifiers(evidence: dict[Code, Evidence], corpus: Corpus) -> None:
    """Store a new version of each classifier whose training labels have changed, and score every text."""
    classifiers: dict[Code, Classifier] = {}
    for code, code_evidence in evidence.items():
        labels, latest = code_evidence.training_labels, code.versions.last()
        training_hash = hashlib.blake2b(labels.tobytes(), digest_size=16).hexdigest()
        if latest and latest.training_hash == training_hash:
            continue
        classifiers[code] = fit_classifier(corpus, _get_prior(code), labels)
        code.versions.filter(quality__isnull=True).delete()
        code.versions.create(
            number=latest.number + 1 if latest else 1,
            weights=serialize_classifiers([classifiers[code]]),
            training_hash=training_hash,
            label_count=int((labels != UNLABELLED).sum()),
            vote_count=code_evidence.count_votes(is_audit=False),
        )
    # One pass over the embeddings serves a whole batch of classifiers.
    for codes in batched(classifiers, 25):
        logits = compute_logits([classifiers[code] for code in codes], corpus.features)
        for code, code_logits in zip(codes, logits, strict=True):
            code.logits = encode_array(code_logits.astype(np.float16))
            code.save(update_fields=["logits"])


def _plan_code(code: Code, corpus: Corpus, goal: Goal, evidence: Evidence) -> Plan:
    state, logits = code.get_planner_state(), get_logits(code)
    if state.stop_reason == StopReason.EXACT_RULE:
        code.versions.get_or_create(number=1, defaults={"weights": b"", "label_count": 0, "vote_count": 0})
        return Plan(state)
    if state.stop_reason:
        # A late vote or a correction changes the output labels, and so their quality.
        _store_quality(
            code, estimate_quality(corpus, logits, evidence, build_strata(corpus, logits, evidence))
        )
        return Plan(state)

    checkpoint_labels = None if code.checkpoint_labels is None else decode_array(code.checkpoint_labels)
    plan = Planner(corpus, goal, logits, evidence, checkpoint_labels).plan_step(state)
    if state.is_training and (plan.quality or not plan.state.is_training):
        code.disputed = find_disputed_labels(corpus, _get_prior(code), evidence.training_labels)
    if plan.quality:
        _store_quality(code, plan.quality)
    if plan.quality and not plan.state.audit_size:
        code.checkpoint_labels = encode_array(merge_labels(evidence.labels, logits))
        code.save(update_fields=["checkpoint_labels"])
        code.watermark = ""
    code.state = asdict(plan.state)
    return plan


def _get_prior(code: Code) -> Prior:
    return Prior(*deserialize_classifiers(code.prior or b""))


def _store_quality(code: Code, quality: Quality) -> None:
    fields = {
        name: value._asdict() if hasattr(value, "_asdict") else value for name, value in vars(quality).items()
    }
    code.versions.filter(number=code.versions.latest("number").number).update(quality=fields)


def _count_labels(code: Code, corpus: Corpus, evidence: Evidence) -> dict[str, int]:
    return {
        "yes_rows": int(corpus.row_counts[merge_labels(evidence.labels, get_logits(code))].sum()),
        "people_rows": int(corpus.row_counts[evidence.labels != UNLABELLED].sum()),
        "training_votes": evidence.count_votes(is_audit=False),
        "audit_votes": evidence.count_votes(is_audit=True),
    }


def _create_item_questions(project: Project, plans: dict[Code, Plan]) -> None:
    items = []
    for code, plan in plans.items():
        logits = get_logits(code)
        code_items = [
            Item(code=code, text_index=index, is_audit=is_audit, probability=float(expit(logits[index])))
            for is_audit, indices in ((False, plan.training_indices), (True, plan.audit_indices))
            for index in indices
        ]
        # The order of the strata would reveal the classifier's prediction.
        random.shuffle(code_items)
        items += code_items
    texts = get_texts(project, {item.text_index for item in items})
    specs = (
        QuestionSpec(
            Kind.HOLDS,
            {"hypothesis": item.code.hypothesis, "text": texts[item.text_index][:MAX_TEXT_LENGTH]},
            expected_answer="" if item.is_audit else get_expected_answer(item.probability),
            guideline_id=item.code.guideline_id,
            group=item.text_index,
        )
        for item in items
    )
    for item, question_id in zip(items, insert_questions(project.campaign, specs), strict=True):
        item.question_id = question_id
    Item.objects.bulk_create(items)
