"""Explanations for pool samples: why a text does not satisfy a hypothesis, and near misses."""

from collections.abc import Sequence
from dataclasses import replace

from inference.explain.instantiations import estimate_max_tokens
from inference.explain.models import ExplanationModels
from inference.explain.plausibility import SELF_REPORTED_THRESHOLD
from inference.explain.prompts import load_demonstrations
from inference.explain.reasons import SAMPLING
from inference.explain.results import FALLBACK_MESSAGES, MAX_SENTENCE_LENGTH, Explanation, Method, Outcome
from inference.explain.structured import analyze_sample, request_near_misses
from inference.explain.word_diff import compute_similarity, extract_stems, extract_words, format_sentence
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import Completion, Sampling

# From this probability that the hypothesis holds, confidence in the reason is low.
VERIFIER_THRESHOLD = 0.9
EDIT_COUNT = 4
# A near miss keeps at least this fraction of its positive's words.
MIN_EDIT_SIMILARITY = 0.5
# Edits that lower the verifier's log-odds by less than this are nearly all paraphrases.
MIN_LOG_ODDS_DROP = 2.0


def explain_sample(
    hypothesis: str,
    text: str,
    positives: Sequence[str],
    models: ExplanationModels,
    progress: Progress = ignore_progress,
) -> Explanation:
    """Return why `text` may not satisfy `hypothesis`, by contrast with `positives`, which do."""
    if models.is_capable and (
        analysis := analyze_sample(hypothesis, text, positives, models.generator, progress)
    ):
        reason, plausibility, threshold = analysis.explanation, analysis.plausibility, SELF_REPORTED_THRESHOLD
    else:
        plausibility = round(float(models.verifier.score([(hypothesis, text)])[0]), 3)
        threshold = VERIFIER_THRESHOLD
        reason = _generate_reason(hypothesis, text, positives, models, progress)
    if plausibility >= threshold:
        outcome = Outcome.NO_CONFLICT
    else:
        outcome = Outcome.EXPLAINED if reason else Outcome.NO_REASON
    return Explanation(
        statement=f"This text {hypothesis}.",
        premise=text,
        true=False,
        outcome=outcome,
        explanation=reason or FALLBACK_MESSAGES[outcome],
        instantiations=list(positives),
        conflict=[],
        method=Method.IN_CONTEXT if positives else Method.NO_HINT,
        models=models.get_names(),
        plausibility=plausibility,
    )


def generate_near_misses(
    positives: Sequence[tuple[str, str]],
    models: ExplanationModels,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> list[str | None]:
    """Return a small edit that should not satisfy the hypothesis, or None, for each (hypothesis, text)."""
    if not models.is_capable:
        return _generate_few_shot_edits(positives, models, seed, progress)
    replies = request_near_misses(positives, models.generator, seed, scale_progress(progress, 0, 0.9))
    edits = {
        index: edit
        for index, edit in enumerate(replies)
        if edit and _is_small_edit(positives[index][1], edit)
    }
    remaining = {index: positive for index, positive in enumerate(positives) if index not in edits}
    few_shot_edits = _generate_few_shot_edits(
        list(remaining.values()), models, seed, scale_progress(progress, 0.9, 1)
    )
    all_edits = edits | dict(zip(remaining, few_shot_edits, strict=True))
    return [all_edits[index] for index in range(len(positives))]


def _is_small_edit(text: str, edit: str) -> bool:
    return MIN_EDIT_SIMILARITY <= compute_similarity(text, edit) < 1


def _generate_few_shot_edits(
    positives: Sequence[tuple[str, str]], models: ExplanationModels, seed: int, progress: Progress
) -> list[str | None]:
    def format_block(hypothesis: str, text: str) -> str:
        return (
            f"Property: {hypothesis}\nText with the property: {_format_line(text)}\nEdited text without it:"
        )

    blocks = [
        f"{format_block(example['hypothesis'], example['positives'][0])} {example['near_miss']}"
        for example in load_demonstrations()["samples"]
    ]
    instruction = "Change a few words of each text, so that it no longer has the property."
    max_tokens = estimate_max_tokens([_format_line(text) for _, text in positives])
    groups = models.generator.generate(
        ["\n\n".join([instruction, *blocks, format_block(*positive)]) for positive in positives],
        Sampling(max_tokens, EDIT_COUNT, temperature=0.9, top_p=0.9, stop=["\n"], seed=seed),
        progress=scale_progress(progress, 0, 0.9),
    )
    return [
        _select_best_edit(
            hypothesis, text, [completion.text.strip() for completion in group if completion.finished], models
        )
        for (hypothesis, text), group in zip(positives, groups, strict=True)
    ]


def _select_best_edit(
    hypothesis: str, text: str, candidates: Sequence[str], models: ExplanationModels
) -> str | None:
    edits = [edit for edit in dict.fromkeys(candidates) if _is_small_edit(text, edit)]
    original_score, *edit_scores = models.verifier.compute_logits(
        [(hypothesis, candidate) for candidate in [text, *edits]]
    )
    # An edit need not flip the verifier's prediction: those that it misclassifies are useful in training.
    scored_edits = [
        (score, edit)
        for score, edit in zip(edit_scores, edits, strict=True)
        if score < original_score - MIN_LOG_ODDS_DROP
    ]
    return min(scored_edits)[1] if scored_edits else None


def _generate_reason(
    hypothesis: str, text: str, positives: Sequence[str], models: ExplanationModels, progress: Progress
) -> str:
    def format_block(hypothesis: str, text: str, positives: Sequence[str]) -> str:
        lines = [f"Property: {hypothesis}"]
        if positives:
            lines.append(f"For comparison, these have it: {' / '.join(map(_format_line, positives))}")
        return "\n".join(
            [*lines, f'Question: Why does "{_format_line(text)}" lack the property?', "What it does instead:"]
        )

    examples = load_demonstrations()["samples"]
    blocks = [
        format_block(example["hypothesis"], example["text"], example["positives"])
        + f" {example['explanation']}"
        for example in examples
    ]
    prompt = "\n\n".join([*blocks, format_block(hypothesis, text, positives)])
    (completions,) = models.generator.generate(
        [prompt], replace(SAMPLING, max_tokens=48, count=6), progress=progress
    )
    hypothesis_stems, text_stems = {*extract_stems(hypothesis), "text", "property"}, set(extract_stems(text))
    positive_stems = set(extract_stems(" ".join(positives))) - text_stems - hypothesis_stems
    hypothesis_words = extract_words(hypothesis)

    def score_reason(reason: Completion) -> float:
        # A small model tends to describe a positive instead of the text, or to affirm the hypothesis.
        reason_stems = set(extract_stems(reason.text))
        is_affirmative = extract_words(reason.text)[1 : len(hypothesis_words) + 1] == hypothesis_words
        return (
            2 * reason.log_probability
            + bool(reason_stems & text_stems)
            - 2 * bool(reason_stems & positive_stems)
            - 3 * is_affirmative
        )

    candidates = [
        completion
        for completion in completions
        if completion.finished
        and set(extract_stems(completion.text)) - hypothesis_stems
        and compute_similarity(text, completion.text) < 0.9
    ]
    return format_sentence(max(candidates, key=score_reason).text) if candidates else ""


def _format_line(text: str) -> str:
    return " ".join(text.split())[:MAX_SENTENCE_LENGTH]
