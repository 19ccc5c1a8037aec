"""The pipeline from statements to explanations."""

from collections.abc import Iterator, Sequence

from inference.explain.instantiations import generate_instantiations
from inference.explain.models import ExplanationModels
from inference.explain.plausibility import (
    CALIBRATED_THRESHOLD,
    SELF_REPORTED_THRESHOLD,
    estimate_plausibility,
    get_low_confidence_outcome,
)
from inference.explain.reasons import generate_reasons
from inference.explain.results import FALLBACK_MESSAGES, Explanation, Method, Options, Outcome, Statement
from inference.explain.structured import StatementAnalysis, analyze_statements
from inference.explain.word_diff import find_conflict_words
from inference.progress import Progress, ignore_progress, scale_progress

# The statements of a batch share the cached prefix of demonstrations. A batch is also a checkpoint's unit.
BATCH_SIZE = 50


def iter_batches[Item](
    items: Sequence[Item], progress: Progress
) -> Iterator[tuple[int, Sequence[Item], Progress]]:
    """Yield the start index, the items and the progress callback of each batch."""
    for start in range(0, len(items), BATCH_SIZE):
        end = min(start + BATCH_SIZE, len(items))
        yield start, items[start:end], scale_progress(progress, start / len(items), end / len(items))


def explain_statements(
    statements: Sequence[Statement],
    options: Options,
    models: ExplanationModels,
    progress: Progress = ignore_progress,
) -> list[Explanation]:
    """Return the best explanation of each statement, whatever its plausibility."""
    return [
        explanation
        for _, batch, batch_progress in iter_batches(statements, progress)
        for explanation in _explain_batch(batch, options, models, batch_progress)
    ]


def _explain_batch(
    statements: Sequence[Statement], options: Options, models: ExplanationModels, progress: Progress
) -> list[Explanation]:
    analyses: dict[int, StatementAnalysis] = {}
    if models.is_capable and options.method != Method.CGMH:
        replies = analyze_statements(
            statements, options, models.generator, _label_stage(progress, 0, 0.9, "Explaining")
        )
        analyses = {index: reply for index, reply in enumerate(replies) if reply}
        progress = scale_progress(progress, 0.9, 1)
    thresholds = dict.fromkeys(analyses, SELF_REPORTED_THRESHOLD)
    if remaining := {index: statement for index, statement in enumerate(statements) if index not in analyses}:
        few_shot_analyses = _analyze_few_shot(list(remaining.values()), options, models, progress)
        analyses.update(zip(remaining, few_shot_analyses, strict=True))

    explanations = []
    for index, statement in enumerate(statements):
        analysis, threshold = analyses[index], thresholds.get(index, CALIBRATED_THRESHOLD)
        outcome = get_low_confidence_outcome(statement, analysis.plausibility, threshold) or (
            Outcome.EXPLAINED if analysis.explanation else Outcome.NO_REASON
        )
        conflict = [] if statement.true else find_conflict_words(statement.text, analysis.instantiations)
        explanations.append(
            Explanation(
                statement=statement.text,
                premise=statement.premise,
                true=statement.true,
                outcome=outcome,
                explanation=analysis.explanation or FALLBACK_MESSAGES[outcome],
                instantiations=analysis.instantiations,
                conflict=conflict,
                method=options.method,
                models=models.get_names(),
                plausibility=analysis.plausibility,
            )
        )
    return explanations


def _analyze_few_shot(
    statements: Sequence[Statement], options: Options, models: ExplanationModels, progress: Progress
) -> list[StatementAnalysis]:
    plausibilities = estimate_plausibility(
        statements, models, _label_stage(progress, 0, 0.1, "Checking the statement")
    )
    hints = generate_instantiations(
        statements, options, models, _label_stage(progress, 0.1, 0.6, "Finding true statements")
    )
    reasons = generate_reasons(
        statements, hints, options, models, _label_stage(progress, 0.6, 1, "Explaining")
    )
    return [
        StatementAnalysis(instantiations=instantiations, explanation=reason, plausibility=plausibility)
        for instantiations, reason, plausibility in zip(hints, reasons, plausibilities, strict=True)
    ]


def _label_stage(progress: Progress, start: float, end: float, message: str) -> Progress:
    return scale_progress(lambda fraction, _: progress(fraction, message), start, end)
