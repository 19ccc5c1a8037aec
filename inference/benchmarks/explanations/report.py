"""Scores the rows of the table."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from inference.benchmarks.explanations.metrics import Metrics
from inference.benchmarks.explanations.rows import RowGenerator
from inference.progress import Progress, scale_progress
from inference.runtime import Model

# The rows whose hints are generated, and so are classified as correct or not.
GENERATED_HINT_ROWS = ("top-1", "cgmh", "in-context", "ranked")


def build_report(
    generator: RowGenerator,
    names: Sequence[str],
    classifier: Model,
    bertscore_model: Model | None,
    progress: Progress,
) -> dict[str, Any]:
    """Generate and score the rows in `names`, and return the JSON of `benchmark explanations`."""
    stages = [
        scale_progress(progress, 0.9 * i / len(names), 0.9 * (i + 1) / len(names)) for i in range(len(names))
    ]
    answers = {name: generator.generate_row(name, step) for name, step in zip(names, stages, strict=True)}
    low_confidence_flags = (
        generator.detect_low_confidence(scale_progress(progress, 0.9, 0.92))
        if {"in-context", "ranked"} & set(names)
        else None
    )
    progress(0.92, "Scoring the explanations")
    metrics = Metrics(generator.cases, classifier, bertscore_model)

    def score_row(name: str) -> dict[str, Any]:
        hints = [
            replace(case.statement, text=text)
            for case, answer in zip(generator.cases, answers[name], strict=True)
            for text in answer["instantiations"]
        ]
        return metrics.score_explanations([answer["explanation"] for answer in answers[name]]) | {
            "hints": len(hints) / len(generator.cases),
            "hints_correct": metrics.compute_acceptance_rate(hints) if name in GENERATED_HINT_ROWS else None,
        }

    false_statements = [case.statement for case in generator.cases if not case.statement.true]
    correct_statements = [
        replace(case.statement, text=case.correct) for case in generator.cases if case.correct
    ]
    return {
        "statements": len(generator.cases),
        "models": generator.models.get_names() | {"classifier": str(classifier)},
        "rows": [{"name": name, **score_row(name), "answers": answers[name]} for name in names],
        "refused": low_confidence_flags,
        "share_refused": fmean(low_confidence_flags) if low_confidence_flags else None,
        "classifier_accepts_correct": metrics.compute_acceptance_rate(correct_statements),
        "classifier_accepts_false": metrics.compute_acceptance_rate(false_statements),
    }
