"""Fits the Dawid-Skene model by expectation maximization, shrinking each worker towards the crowd."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inference.voting.dawid_skene import (
    ConfusionMatrix,
    DawidSkeneModel,
    build_prior_confusion,
    get_scale_key,
)
from inference.voting.decision import Ballot

EM_ITERATION_COUNT = 15
# Dirichlet pseudo-counts, in votes, for a worker's matrix, the crowd's matrix and the class priors.
WORKER_PRIOR_STRENGTH = 6
CROWD_PRIOR_STRENGTH = 20
CLASS_PRIOR_STRENGTH = 10
# Skill is balanced accuracy, rescaled so that chance is 0 and no errors is 1.
MIN_SKILL = 0.1
MIN_VOTES_FOR_SKILL = 30

type Floats = NDArray[np.float64]


class QuestionVotes(NamedTuple):
    choices: Sequence[str]
    ballots: Sequence[Ballot]
    known_answer: str = ""
    """A gold answer or a curator's verdict, which the fit treats as true."""


@dataclass(frozen=True)
class FitResult:
    model: DawidSkeneModel
    low_skill_worker_ids: set[int]
    """The workers below MIN_SKILL on every scale on which they have MIN_VOTES_FOR_SKILL votes."""


def is_refit_due(vote_count: int, fitted_vote_count: int) -> bool:
    """Return whether the votes have grown by a tenth, and by 20. This keeps the total cost linear."""
    return vote_count - fitted_vote_count >= max(20, fitted_vote_count / 10)


def fit_dawid_skene(questions: Iterable[QuestionVotes]) -> FitResult:
    """Fit the model to `questions`, separately for each list of choices."""
    questions_by_scale: dict[str, list[QuestionVotes]] = defaultdict(list)
    for question in questions:
        if question.ballots:
            questions_by_scale[get_scale_key(question.choices)].append(question)
    class_priors: dict[str, list[float]] = {}
    crowd_confusions: dict[str, ConfusionMatrix] = {}
    worker_confusions: dict[int, dict[str, ConfusionMatrix]] = defaultdict(dict)
    worker_skills: dict[int, list[float]] = defaultdict(list)
    for scale_key, scale_questions in questions_by_scale.items():
        choices = scale_questions[0].choices
        votes = np.array(
            [
                (question_index, worker_id, choices.index(choice))
                for question_index, question in enumerate(scale_questions)
                for worker_id, choice in question.ballots
            ]
        )
        worker_ids, votes[:, 1], vote_counts = np.unique(votes[:, 1], return_inverse=True, return_counts=True)
        known_answers = (question.known_answer for question in scale_questions)
        known_indices = np.array([choices.index(answer) if answer else -1 for answer in known_answers])
        class_prior, crowd_confusion, confusions = _run_em(votes, known_indices, len(choices))
        class_priors[scale_key], crowd_confusions[scale_key] = class_prior.tolist(), crowd_confusion.tolist()
        skills = (np.trace(confusions, axis1=1, axis2=2) - 1) / (len(choices) - 1)
        for index, worker_id in enumerate(worker_ids.tolist()):
            worker_confusions[worker_id][scale_key] = confusions[index].tolist()
            if vote_counts[index] >= MIN_VOTES_FOR_SKILL:
                worker_skills[worker_id].append(skills[index])
    low_skill_ids = {worker_id for worker_id, values in worker_skills.items() if max(values) < MIN_SKILL}
    return FitResult(DawidSkeneModel(class_priors, crowd_confusions, dict(worker_confusions)), low_skill_ids)


def _run_em(
    votes: NDArray[np.int_], known_indices: NDArray[np.int_], choice_count: int
) -> tuple[Floats, Floats, Floats]:
    """Return the class priors, the crowd's confusion matrix and the workers' confusion matrices.

    `votes` has rows of (question, worker, choice) indices. `known_indices` has each question's true choice,
    or -1.
    """
    question_indices, worker_indices, choice_indices = votes.T
    worker_count, is_known = worker_indices.max() + 1, known_indices >= 0
    cell_indices, cell_count = worker_indices * choice_count + choice_indices, worker_count * choice_count
    crowd_confusion = prior_confusion = np.array(build_prior_confusion(choice_count))
    confusions = np.tile(prior_confusion, (worker_count, 1, 1))
    class_prior = np.full(choice_count, 1 / choice_count)
    for _ in range(EM_ITERATION_COUNT):
        vote_log_likelihoods = np.log(confusions)[worker_indices, :, choice_indices]
        log_likelihoods = [np.bincount(question_indices, column) for column in vote_log_likelihoods.T]
        logits = np.column_stack(log_likelihoods) + np.log(class_prior)
        posteriors = _normalize_rows(np.exp(logits - logits.max(axis=1, keepdims=True)))
        posteriors[is_known] = np.eye(choice_count)[known_indices[is_known]]

        class_counts = [
            np.bincount(cell_indices, column, cell_count) for column in posteriors[question_indices].T
        ]
        counts = np.stack([cells.reshape(worker_count, choice_count) for cells in class_counts], axis=1)
        # Capping each worker's weight keeps one prolific spammer from dominating the crowd's matrix.
        row_totals = counts.sum(axis=2, keepdims=True)
        capped_counts = counts * WORKER_PRIOR_STRENGTH / (row_totals + WORKER_PRIOR_STRENGTH)
        crowd_confusion = _normalize_rows(capped_counts.sum(axis=0) + CROWD_PRIOR_STRENGTH * prior_confusion)
        confusions = _normalize_rows(counts + WORKER_PRIOR_STRENGTH * crowd_confusion)
        class_prior = _normalize_rows(posteriors.sum(axis=0) + CLASS_PRIOR_STRENGTH)
    return class_prior, crowd_confusion, confusions


def _normalize_rows(weights: Floats) -> Floats:
    totals: Floats = weights.sum(axis=-1, keepdims=True)
    return weights / totals
