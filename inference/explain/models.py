"""The generator and verifier that write explanations, and the scores that they compute."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inference.explain.prompts import build_sense_prompt
from inference.explain.results import Statement
from inference.explain.word_diff import format_sentence
from inference.progress import Progress, ignore_progress
from inference.runtime import (
    LanguageModel,
    ModelSet,
    Verifier,
    get_capabilities,
    load_language_model,
    load_verifier,
)
from inference.runtime.verifier import Scores


@dataclass(frozen=True)
class ExplanationModels:
    generator: LanguageModel
    verifier: Verifier
    # Whether the generator gets the prompts of structured.py before the few-shot ones.
    is_capable: bool = False

    @classmethod
    def load_models(
        cls, models: ModelSet, progress: Progress = ignore_progress, *, plain: bool = False
    ) -> ExplanationModels:
        return cls(
            load_language_model(models.generator, plain=plain, progress=progress),
            load_verifier(models.verifier, plain=plain, progress=progress),
            get_capabilities(models.generator, "generator").is_capable,
        )

    def get_names(self) -> dict[str, str]:
        return {"generator": str(self.generator.model), "verifier": str(self.verifier.model)}

    def score_entailment(
        self, pairs: Sequence[tuple[str, str]], progress: Progress = ignore_progress
    ) -> Scores:
        """Return the log-odds that the premise entails the sentence, for each pair of them."""
        claims = [(format_sentence(sentence), premise) for premise, sentence in pairs]
        return self.verifier.copy_with_template("{}.").compute_logits(claims, progress)

    def score_truth(self, statements: Sequence[Statement], progress: Progress = ignore_progress) -> Scores:
        """Return the log-odds that each follows from its premise or, without one, from common sense."""
        has_no_premise = np.array([not statement.premise for statement in statements], dtype=bool)
        scores = np.empty(len(statements))
        prompts = [build_sense_prompt(statement.text) for statement in statements if not statement.premise]
        answers = self.generator.score_first_tokens(prompts, ["Yes", "No"], progress)
        scores[has_no_premise] = answers[:, 0] - answers[:, 1]
        scores[~has_no_premise] = self.score_entailment(
            [(statement.premise, statement.text) for statement in statements if statement.premise]
        )
        return scores
