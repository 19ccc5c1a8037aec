"""Generates instantiations: true statements that differ from a statement in few words.

The generator corrects the statement several times, with negations banned. If too few corrections pass the
filters, it is run again with each of the last content words banned in turn, which forces an edit there.
"""

from collections.abc import Sequence
from dataclasses import replace

from inference.explain.models import ExplanationModels
from inference.explain.prompts import build_instantiation_prompt
from inference.explain.results import Method, Options, Statement
from inference.explain.word_diff import (
    compute_similarity,
    extract_content_words,
    extract_stems,
    extract_words,
    format_sentence,
    has_added_negation,
)
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import Sampling
from inference.text import VERB_NEGATIONS

MIN_TRUTH_LOG_ODDS = 1.0
# With fewer instantiations than this, edits are forced.
MIN_INSTANTIATION_COUNT = 2
MAX_FORCED_EDIT_COUNT = 5


def generate_instantiations(
    statements: Sequence[Statement],
    options: Options,
    models: ExplanationModels,
    progress: Progress = ignore_progress,
) -> list[list[str]]:
    """Return up to `options.instantiations` for each statement, ranked by truth and similarity."""
    if options.method == Method.NO_HINT:
        return [[] for _ in statements]
    if options.method == Method.CGMH:
        from inference.explain.cgmh_edits import edit_statements

        candidates = edit_statements(statements, options, scale_progress(progress, 0, 0.8))
        scores = _score_candidates(statements, candidates, models, scale_progress(progress, 0.8, 1))
    else:
        scores = _generate_in_context(statements, options, models, progress)
    return [sorted(group, key=group.__getitem__, reverse=True)[: options.instantiations] for group in scores]


def filter_candidates(statement: Statement, texts: Sequence[str]) -> list[str]:
    """Return the `texts` that share a word with `statement`, without duplicates and added negations."""
    seen_stems = {tuple(extract_stems(statement.text))}
    topic_stems = {*extract_stems(statement.text), *extract_stems(statement.premise)}
    candidates = []
    for text in texts:
        stems = tuple(extract_stems(text))
        is_new_and_related = stems not in seen_stems and not topic_stems.isdisjoint(stems)
        if is_new_and_related and not has_added_negation(statement.text, text):
            seen_stems.add(stems)
            candidates.append(text)
    return candidates


def estimate_max_tokens(texts: Sequence[str]) -> int:
    """Return a token limit that fits an edited version of any of `texts`."""
    return max((len(text.encode()) for text in texts), default=0) // 3 + 10


def _generate_in_context(
    statements: Sequence[Statement], options: Options, models: ExplanationModels, progress: Progress
) -> list[dict[str, float]]:
    candidates = _sample_corrections(statements, options, models, scale_progress(progress, 0, 0.4))
    scores = _score_candidates(statements, candidates, models, scale_progress(progress, 0.4, 0.8))
    min_count = min(MIN_INSTANTIATION_COUNT, options.instantiations)
    if retry_indexes := [index for index, group in enumerate(scores) if len(group) < min_count]:
        retried = [statements[index] for index in retry_indexes]
        edits = _sample_forced_edits(retried, options, models, scale_progress(progress, 0.8, 0.9))
        new_candidates = [
            [
                text
                for text in filter_candidates(statements[index], [*candidates[index], *texts])
                if text not in candidates[index]
            ]
            for index, texts in zip(retry_indexes, edits, strict=True)
        ]
        new_scores = _score_candidates(retried, new_candidates, models, scale_progress(progress, 0.9, 1))
        for index, group in zip(retry_indexes, new_scores, strict=True):
            scores[index] |= group
    return scores


def _score_candidates(
    statements: Sequence[Statement],
    candidates: Sequence[Sequence[str]],
    models: ExplanationModels,
    progress: Progress,
) -> list[dict[str, float]]:
    """Return, for each statement, the ranking score of each candidate that is valid and seems true."""
    pairs = [
        (index, text)
        for index, statement in enumerate(statements)
        for text in filter_candidates(statement, candidates[index])
    ]
    truth_scores = models.score_truth(
        [replace(statements[index], text=text) for index, text in pairs], progress
    )
    scores: list[dict[str, float]] = [{} for _ in statements]
    for (index, text), log_odds in zip(pairs, truth_scores.tolist(), strict=True):
        if log_odds >= MIN_TRUTH_LOG_ODDS:
            scores[index][text] = min(log_odds, 3) + 4 * compute_similarity(statements[index].text, text)
    return scores


def _build_sampling(statements: Sequence[Statement], options: Options) -> Sampling:
    max_tokens = estimate_max_tokens([statement.text for statement in statements])
    return Sampling(max_tokens, top_p=0.9, stop=["\n"], seed=options.seed)


def _list_banned_negations(statement: Statement) -> list[str]:
    return [word for word in VERB_NEGATIONS if word not in extract_words(statement.text)]


def _sample_corrections(
    statements: Sequence[Statement], options: Options, models: ExplanationModels, progress: Progress
) -> list[list[str]]:
    groups = models.generator.generate(
        [build_instantiation_prompt(statement, options.demonstrations) for statement in statements],
        replace(_build_sampling(statements, options), count=options.instantiations + 2, temperature=1.0),
        banned_words=[_list_banned_negations(statement) for statement in statements],
        progress=progress,
    )
    return [
        [format_sentence(completion.text) for completion in group if completion.finished] for group in groups
    ]


def _sample_forced_edits(
    statements: Sequence[Statement], options: Options, models: ExplanationModels, progress: Progress
) -> list[list[str]]:
    # The conflicting word tends to be near the end of a sentence.
    requests = [
        (index, word)
        for index, statement in enumerate(statements)
        for word in list(dict.fromkeys(extract_content_words(statement.text)))[-MAX_FORCED_EDIT_COUNT:]
    ]
    groups = models.generator.generate(
        [build_instantiation_prompt(statements[index], options.demonstrations) for index, _ in requests],
        replace(_build_sampling(statements, options), temperature=0.5),
        banned_words=[
            [word, f"{word}s", *_list_banned_negations(statements[index])] for index, word in requests
        ],
        progress=progress,
    )
    edits: list[list[str]] = [[] for _ in statements]
    for (index, _), (completion,) in zip(requests, groups, strict=True):
        if completion.finished:
            edits[index].append(format_sentence(completion.text))
    return edits
