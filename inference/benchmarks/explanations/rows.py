"""Generates the explanations of each row of the table, with a checkpoint after each batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from inference.benchmarks.explanations.cases import HINT_COUNT_ROWS, RETRIEVAL_ROWS, Case
from inference.benchmarks.explanations.retrieval import retrieve_hints
from inference.explain.checkpoints import CheckpointStore
from inference.explain.engine import explain_statements, iter_batches
from inference.explain.instantiations import generate_instantiations
from inference.explain.models import ExplanationModels
from inference.explain.plausibility import estimate_plausibility, get_low_confidence_outcome
from inference.explain.reasons import generate_reasons
from inference.explain.results import (
    LOW_CONFIDENCE_OUTCOMES,
    MAX_INSTANTIATION_COUNT,
    Method,
    Options,
    Statement,
)
from inference.progress import Progress, scale_progress
from inference.runtime import Model

type BatchFunction = Callable[[int, Sequence[Statement], Progress], list[Any]]


@dataclass(frozen=True)
class RowGenerator:
    cases: Sequence[Case]
    corpus: Sequence[str]
    options: Options
    models: ExplanationModels
    embedder: Model
    checkpoints: CheckpointStore

    def generate_row(self, name: str, progress: Progress) -> list[dict[str, Any]]:
        """Return the statement, premise, instantiations and explanation of each case, for the row `name`."""
        if name == "ranked" and self.models.is_capable:
            keys = ("statement", "premise", "instantiations", "explanation")
            return [{key: result[key] for key in keys} for result in self._explain_structured(progress)]
        statements = [case.statement for case in self.cases]
        hints = self._get_hints(name, scale_progress(progress, 0, 0.5))
        options = replace(self.options, method=Method.RANKED if name == "ranked" else Method.IN_CONTEXT)

        def explain_batch(start: int, batch: Sequence[Statement], step: Progress) -> list[str]:
            return generate_reasons(batch, hints[start : start + len(batch)], options, self.models, step)

        if name == "repeat":
            reasons = [statement.text for statement in statements]
        else:
            reasons = self._map_batches(name, explain_batch, scale_progress(progress, 0.5, 1))
        return [
            {
                "statement": statement.text,
                "premise": statement.premise,
                "instantiations": facts,
                "explanation": reason,
            }
            for statement, facts, reason in zip(statements, hints, reasons, strict=True)
        ]

    def detect_low_confidence(self, progress: Progress) -> list[bool]:
        """Return whether `explain` gives each statement a low-confidence outcome."""
        if self.models.is_capable:
            return [
                result["outcome"] in LOW_CONFIDENCE_OUTCOMES for result in self._explain_structured(progress)
            ]
        plausibilities = self._map_batches(
            "plausibility", lambda _, batch, step: estimate_plausibility(batch, self.models, step), progress
        )
        return [
            bool(get_low_confidence_outcome(case.statement, plausibility))
            for case, plausibility in zip(self.cases, plausibilities, strict=True)
        ]

    def _explain_structured(self, progress: Progress) -> list[dict[str, Any]]:
        def explain_batch(_: int, batch: Sequence[Statement], step: Progress) -> list[Any]:
            return [result.to_dict() for result in explain_statements(batch, self.options, self.models, step)]

        return self._map_batches("structured", explain_batch, progress)

    def _get_hints(self, name: str, progress: Progress) -> list[list[str]]:
        if name in ("repeat", "no-hint"):
            return [[] for _ in self.cases]
        if name == "correct":
            return [[case.correct] if case.correct else [] for case in self.cases]
        options, count = self.options, self.options.instantiations
        if name in RETRIEVAL_ROWS:
            return retrieve_hints(name, self.cases, self.corpus, self.embedder, count, options.seed)
        if name in HINT_COUNT_ROWS:
            options = replace(options, instantiations=MAX_INSTANTIATION_COUNT)
            count = HINT_COUNT_ROWS.index(name) + 1
        elif name == "top-1":
            count = 1
        elif name == "cgmh":
            options = replace(options, method=Method.CGMH)
        groups = self._map_batches(
            f"instantiations-{options.method}-{options.instantiations}",
            lambda _, batch, step: generate_instantiations(batch, options, self.models, step),
            progress,
        )
        return [instantiations[:count] for instantiations in groups]

    def _map_batches(self, name: str, function: BatchFunction, progress: Progress) -> list[Any]:
        """Apply `function` to each batch that has no checkpoint under `name`, and concatenate the results."""
        return [
            item
            for start, batch, step in iter_batches([case.statement for case in self.cases], progress)
            for item in self.checkpoints.get_or_compute(
                f"{name}-at-{start}", partial(function, start, batch, step)
            )
        ]
