"""The local back ends of the verifier: an entailment classifier, or a language model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from inference.errors import InputError
from inference.progress import Progress
from inference.runtime.arrays import Floats
from inference.runtime.encoders import Encoder, run_texts
from inference.runtime.language import Chat, Prompt
from inference.runtime.local_model import LocalModel
from inference.runtime.model_files import read_json_object
from inference.runtime.models import Model
from inference.runtime.tokenizer import load_tokenizer
from inference.runtime.verifier import Scores

MAX_PAIR_TOKENS = 512


def get_entailment_label(labels: dict[int, str]) -> int:
    """Return the index of the entailment class in a model's `id2label`. Raise InputError if it has none."""
    for index, label in labels.items():
        if label.lower().startswith("entail"):
            return int(index)
    raise InputError(f"A verifier needs a label named entailment. This model has {list(labels.values())}.")


class EntailmentBackend:
    """A classifier trained for natural language inference."""

    def __init__(self, model: Model, directory: Path, precision: str, encoder: Encoder) -> None:
        self.model, self.precision = model, precision
        self._encoder, self.accelerated = encoder, encoder.accelerated
        self._entailment_label = get_entailment_label(
            read_json_object(directory / "config.json").get("id2label", {})
        )
        self._tokenizer = load_tokenizer(directory)
        self._tokenizer.backend.enable_truncation(MAX_PAIR_TOKENS)

    def score_pairs(self, pairs: Sequence[tuple[str, str]], progress: Progress) -> Scores:
        scores, done_count = np.empty(len(pairs)), 0
        for batch, logits in run_texts(self._encoder, self._tokenizer, pairs):
            scores[batch.indices] = self._to_log_odds(logits)
            done_count += len(logits)
            progress(done_count / len(pairs), "Checking texts")
        return scores

    def score_packed(self, pairs: Sequence[tuple[str, str]], claim_prefix: str, progress: Progress) -> Scores:
        return self.score_pairs(pairs, progress)

    def score_questions(self, questions: Sequence[str], progress: Progress) -> Scores:
        raise InputError(
            f"{self.model.name} scores one text at a time. "
            "The pairwise verifier needs a causal or seq2seq model, such as google/flan-t5-base."
        )

    def _to_log_odds(self, logits: Floats) -> Scores:
        other_logits = np.delete(logits, self._entailment_label, axis=1)
        return np.asarray(logits[:, self._entailment_label] - np.logaddexp.reduce(other_logits, axis=1))


class LanguageModelBackend:
    """A language model whose first token answers a yes-or-no question."""

    def __init__(self, language_model: LocalModel) -> None:
        self.model, self.precision = language_model.model, language_model.precision
        self._language_model, self.accelerated = language_model, language_model.accelerated

    def score_pairs(self, pairs: Sequence[tuple[str, str]], progress: Progress) -> Scores:
        return self.score_questions(
            [f"Text: {text}\n\nIs this true? {claim}" for text, claim in pairs], progress
        )

    def score_packed(self, pairs: Sequence[tuple[str, str]], claim_prefix: str, progress: Progress) -> Scores:
        return self.score_pairs(pairs, progress)

    def score_questions(self, questions: Sequence[str], progress: Progress) -> Scores:
        model = self._language_model
        prompts: list[Prompt]
        if model.is_seq2seq:
            prompts, answers = list(questions), ["yes", "no"]
        elif model.tokenizer.chat_template:
            prompts, answers = [Chat(f"{text}\nAnswer Yes or No.") for text in questions], ["Yes", "No"]
        else:
            prompts, answers = [f"{text}\nAnswer (yes or no):" for text in questions], [" yes", " no"]
        scores = model.score_first_tokens(prompts, answers, progress)
        return scores[:, 0] - scores[:, 1]
