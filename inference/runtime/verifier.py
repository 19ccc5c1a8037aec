"""Scores whether a hypothesis holds for a text."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from inference.errors import InputError
from inference.progress import Progress, ignore_progress
from inference.runtime.models import Model

type Scores = NDArray[np.float64]
SETTINGS_FILE = "verifier.json"


@dataclass(frozen=True)
class VerifierSettings:
    """A verifier's claim template, Platt scaling and windows. A tuned model stores them in its directory."""

    template: str = "This text {}."
    scale: float = 1.0
    bias: float = 0.0
    # A longer text is split into evenly spaced windows.
    window_characters: int = 1000
    # The maximum window count. Its name is a stored key of SETTINGS_FILE.
    most_windows: int = 4

    def format_claim(self, hypothesis: str) -> str:
        """Return `hypothesis` as a sentence, such as "This text is about sports"."""
        return self.template.replace("{}", hypothesis.strip().rstrip("."))

    def split_windows(self, text: str) -> list[str]:
        """Return the substrings of `text` that are scored. Those of a very long text have gaps."""
        window_length = self.window_characters
        if len(text) <= window_length:
            return [text]
        count = min(-(-len(text) // window_length), self.most_windows)
        window_length = min(window_length, len(text) // count + window_length // 10)
        starts = np.linspace(0, len(text) - window_length, count).astype(int)
        return [text[start : start + window_length] for start in starts]

    def calibrate_logits(self, logits: Scores) -> Scores:
        """Convert the verifier's log-odds to probabilities by Platt scaling."""
        return _compute_sigmoid(self.scale * logits + self.bias)

    def save(self, directory: Path) -> None:
        (directory / SETTINGS_FILE).write_text(json.dumps(asdict(self), indent=2), encoding="utf-8")

    @classmethod
    def read_directory(cls, directory: Path, model_name: str = "") -> VerifierSettings:
        """Return the settings in `directory`, or else those for `model_name`, or else the defaults."""
        path = directory / SETTINGS_FILE
        try:
            return (
                cls(**json.loads(path.read_bytes()))
                if path.exists()
                else SETTINGS_BY_MODEL_NAME.get(model_name, cls())
            )
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is corrupt: {error}") from error


# Platt scaling on 262 balanced pairs of the crowd-verified pool of Zhong et al. (2022).
SETTINGS_BY_MODEL_NAME = {
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0": VerifierSettings(scale=0.41, bias=0.75)
}


class VerifierBackend(Protocol):
    model: Model
    precision: str
    # Whether it runs on a GPU.
    accelerated: bool

    def score_pairs(self, pairs: Sequence[tuple[str, str]], progress: Progress) -> Scores:
        """Return the log-odds of entailment for each (text, claim)."""

    def score_packed(self, pairs: Sequence[tuple[str, str]], claim_prefix: str, progress: Progress) -> Scores:
        """Approximate `score_pairs` by sequence packing, if supported. Claims start with `claim_prefix`."""

    def score_questions(self, questions: Sequence[str], progress: Progress) -> Scores:
        """Return the log-odds of the answer yes. Raise InputError if the model is a classifier."""


def format_pairwise_prompt(hypothesis: str, first: str, second: str) -> str:
    """Return the question of Zhong et al. (2022), which compares two texts."""
    return (
        f"Is it true that compared to sentence B, sentence A {hypothesis}?\n"
        f"sentence A: {first}\nsentence B: {second}"
    )


@dataclass(frozen=True)
class Verifier:
    backend: VerifierBackend
    settings: VerifierSettings

    @property
    def model(self) -> Model:
        return self.backend.model

    @property
    def accelerated(self) -> bool:
        """Whether it runs on a GPU, where a call should carry thousands of pairs."""
        return self.backend.accelerated

    @property
    def identity(self) -> str:
        """Everything that a score depends on, for use as a cache key."""
        return f"{self.model.name}@{self.model.revision} {self.backend.precision} {self.settings}"

    def copy_with_template(self, template: str) -> Verifier:
        """Return this verifier with another claim template. "{}" passes whole sentences unchanged."""
        return replace(self, settings=replace(self.settings, template=template))

    def score(self, pairs: Sequence[tuple[str, str]], progress: Progress = ignore_progress) -> Scores:
        """Return the calibrated probability that the hypothesis holds, for each (hypothesis, text)."""
        return self.settings.calibrate_logits(self.compute_logits(pairs, progress))

    def compute_logits(
        self, pairs: Sequence[tuple[str, str]], progress: Progress = ignore_progress, *, packed: bool = False
    ) -> Scores:
        """Return uncalibrated log-odds for each (hypothesis, text): the maximum over the text's windows.

        `packed` gives an approximation, which is far faster where a text has many hypotheses.
        """
        get_claim, get_windows = cache(self.settings.format_claim), cache(self.settings.split_windows)
        index_by_input: dict[tuple[str, str], int] = {}
        input_indices: list[int] = []
        pair_starts = []
        for hypothesis, text in pairs:
            pair_starts.append(len(input_indices))
            for window in get_windows(text):
                input_indices.append(
                    index_by_input.setdefault((window, get_claim(hypothesis)), len(index_by_input))
                )
        if not index_by_input:
            return np.empty(0)
        if packed:
            log_odds = self.backend.score_packed(
                list(index_by_input), self.settings.template.partition("{}")[0], progress
            )
        else:
            log_odds = self.backend.score_pairs(list(index_by_input), progress)
        return np.maximum.reduceat(log_odds[input_indices], pair_starts, dtype=np.float64)

    def compare_texts(
        self, triples: Sequence[tuple[str, str, str]], progress: Progress = ignore_progress
    ) -> Scores:
        """Return the probability that the first text fits better, for each (hypothesis, first, second).

        This is the paper's pairwise verifier, averaged over both orders. It needs a language model.
        """
        window_length = self.settings.window_characters
        questions = [
            format_pairwise_prompt(hypothesis, text_a[:window_length], text_b[:window_length])
            for hypothesis, first, second in triples
            for text_a, text_b in ((first, second), (second, first))
        ]
        answers = _compute_sigmoid(self.backend.score_questions(questions, progress))
        return (answers[0::2] - answers[1::2] + 1) / 2


def _compute_sigmoid(logits: Scores) -> Scores:
    return np.exp(-np.logaddexp(0, -logits))
