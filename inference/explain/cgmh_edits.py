"""Generates instantiations by running the CGMH sampler with a fluency model and a masked model."""

from collections.abc import Sequence

import numpy as np

from inference.explain.cgmh import Chain, Gap, Sampler, Sentence
from inference.explain.results import Options, Statement
from inference.explain.word_diff import format_sentence
from inference.progress import Progress
from inference.runtime import Model, load_language_model
from inference.runtime.loading import load_masked_model
from inference.settings import CgmhSettings
from inference.text import find_words

# The paper's 50 steps, split into short chains, which stay close to the statement and run as one batch.
CHAIN_COUNT, STEP_COUNT = 5, 10
SUGGESTION_COUNT = 8
# The number of edits that the generator then scores for truth.
MAX_EDIT_COUNT = 12


def edit_statements(statements: Sequence[Statement], options: Options, progress: Progress) -> list[list[str]]:
    """Return the visited sentences with the highest target density, for each statement."""
    settings = CgmhSettings.load()
    fluency = load_language_model(Model.parse(settings.fluency_model), auxiliary=True, progress=progress)
    masked = load_masked_model(Model.parse(settings.masked_model))

    def edit_statement(index: int, statement: Statement) -> list[str]:
        context = f"{format_sentence(statement.premise)} In other words:" if statement.premise else "Fact:"

        def score_sentences(sentences: list[Sentence]) -> list[list[float]]:
            return fluency.compute_log_probabilities(
                [(context, f" {_format_words(sentence)}") for sentence in sentences]
            )

        def suggest_words(gaps: list[Gap]) -> list[list[str]]:
            contexts = [
                (" ".join([statement.premise, *left]), " ".join([*right, "."])) for left, right in gaps
            ]
            return masked.suggest_words(contexts, SUGGESTION_COUNT)

        original = tuple(match[0] for match in find_words(format_sentence(statement.text)))
        sampler = Sampler(score_sentences, suggest_words)
        chains = [
            Chain(original, np.random.default_rng([options.seed % 2**64, i])) for i in range(CHAIN_COUNT)
        ]
        for step in range(STEP_COUNT):
            progress((index + step / STEP_COUNT) / len(statements), "Editing the statement")
            sampler.advance_chains(chains)
        visited = dict.fromkeys(state for chain in chains for state in chain.states if state != original)
        ranked = sorted(visited, key=lambda sentence: -sampler.compute_log_target(original, sentence))
        return [_format_words(sentence) for sentence in ranked[:MAX_EDIT_COUNT]]

    return [edit_statement(index, statement) for index, statement in enumerate(statements)]


def _format_words(sentence: Sentence) -> str:
    return format_sentence(" ".join(sentence)) or "."
