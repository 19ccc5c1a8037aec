"""Generates several reasons for each statement, and selects the best by a ranking score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inference.explain.models import ExplanationModels
from inference.explain.prompts import build_explanation_prompt
from inference.explain.results import Method, Options, Statement
from inference.explain.word_diff import extract_stems, find_conflict_words, format_sentence
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import Sampling
from inference.text import get_stem

SAMPLING = Sampling(max_tokens=32, count=4, temperature=0.6, top_p=0.9, stop=("\n", ". "))
# These words add no fact to a denial: "A knife is not designed for measuring."
HEDGE_STEMS = frozenset(
    extract_stems(
        "designed meant intended made used suitable necessary ability capable place type kind way good tool"
    )
)


@dataclass(frozen=True)
class Reason:
    text: str
    log_probability: float
    # The log-odds that the reason entails the statement.
    entailment: float


def generate_reasons(
    statements: Sequence[Statement],
    hints: Sequence[Sequence[str]],
    options: Options,
    models: ExplanationModels,
    progress: Progress = ignore_progress,
) -> list[str]:
    """Return the best reason for each statement, or "" if every candidate is a restatement.

    `hints` are each statement's instantiations. If no candidate adds a content word, twice as many more are
    sampled at a higher temperature.
    """
    # With hints in the prompt, a small model tends to describe them, or only to deny the statement.
    has_hints_in_prompt = options.method != Method.RANKED
    requests = [
        (
            statement,
            build_explanation_prompt(statement, facts if has_hints_in_prompt else (), options.demonstrations),
        )
        for statement, facts in zip(statements, hints, strict=True)
    ]
    sampling = replace(SAMPLING, seed=options.seed)
    candidates = _sample_reasons(requests, sampling, models, scale_progress(progress, 0, 0.9))
    retry_indexes = [
        index
        for index, statement in enumerate(statements)
        if not any(_count_new_words(statement, reason) for reason in candidates[index])
    ]
    retries = _sample_reasons(
        [requests[index] for index in retry_indexes],
        replace(sampling, count=2 * sampling.count, temperature=1.0),
        models,
        scale_progress(progress, 0.9, 1),
    )
    for index, reasons in zip(retry_indexes, retries, strict=True):
        candidates[index] += reasons
    return [
        _select_reason(statement, facts, reasons)
        for statement, facts, reasons in zip(statements, hints, candidates, strict=True)
    ]


def is_restatement(statement: Statement, text: str) -> bool:
    """Return whether `text` has only content words of `statement`, or repeats its premise."""
    stems = extract_stems(text)
    return set(stems) <= set(extract_stems(statement.text)) or stems == extract_stems(statement.premise)


def _sample_reasons(
    requests: Sequence[tuple[Statement, str]],
    sampling: Sampling,
    models: ExplanationModels,
    progress: Progress,
) -> list[list[Reason]]:
    """Return the distinct, finished completions of each statement's prompt, without restatements."""
    groups = models.generator.generate(
        [prompt for _, prompt in requests], sampling, progress=scale_progress(progress, 0, 0.9)
    )
    log_probabilities = {
        (index, format_sentence(completion.text)): completion.log_probability
        for index, completions in enumerate(groups)
        for completion in completions
        if completion.finished and not is_restatement(requests[index][0], completion.text)
    }
    pairs = [(text, requests[index][0].text) for index, text in log_probabilities]
    entailments = models.score_entailment(pairs, scale_progress(progress, 0.9, 1))
    reasons: list[list[Reason]] = [[] for _ in requests]
    for (index, text), entailment in zip(log_probabilities, entailments, strict=True):
        reasons[index].append(Reason(text, log_probabilities[index, text], float(entailment)))
    return reasons


def _select_reason(statement: Statement, hints: Sequence[str], reasons: Sequence[Reason]) -> str:
    return max(reasons, key=lambda reason: _score_reason(statement, hints, reason)).text if reasons else ""


def _score_reason(statement: Statement, hints: Sequence[str], reason: Reason) -> float:
    shared_stems = set(extract_stems(reason.text)) & set(extract_stems(statement.text))
    names_conflict = any(
        get_stem(word) in shared_stems for word in find_conflict_words(statement.text, hints)
    )
    # A conflict is between two concepts, so a good reason mentions more than one word of the statement.
    coverage = min(len(shared_stems), 2) / 2
    # A denial is the most probable completion, so new content words get a bonus.
    novelty = min(_count_new_words(statement, reason), 2) / 2
    supports_false_statement = not statement.true and reason.entailment > 0
    return 2 * reason.log_probability + names_conflict + coverage + novelty - 3 * supports_false_statement


def _count_new_words(statement: Statement, reason: Reason) -> int:
    return len(set(extract_stems(reason.text)) - set(extract_stems(statement.text)) - HEDGE_STEMS)
