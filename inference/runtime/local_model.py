"""The base class of language models that run in this process."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inference.errors import InputError
from inference.progress import Progress, ignore_progress
from inference.runtime.architectures import get_context_tokens, get_text_config
from inference.runtime.arrays import Floats
from inference.runtime.banned_words import BannedWordFilter
from inference.runtime.language import Completion, Prompt, Sampling
from inference.runtime.model_files import read_json_object
from inference.runtime.models import Model
from inference.runtime.sampling import SequenceState
from inference.runtime.tokenizer import load_tokenizer


@dataclass(frozen=True)
class ScoringRequest:
    prompt: list[int]
    # For each position after the prompt, the tokens whose log-probabilities are requested.
    # The first of them continues the sequence.
    targets: list[list[int]]

    @cached_property
    def continuation(self) -> list[int]:
        return [row[0] for row in self.targets]

    @cached_property
    def input_tokens(self) -> list[int]:
        """The input of a causal model, whose last `len(targets)` positions predict the targets."""
        return self.prompt + self.continuation[:-1]


class LocalModel(ABC):
    # Whether it runs on a GPU.
    accelerated = False

    def __init__(self, model: Model, directory: Path, precision: str) -> None:
        self.model, self.precision = model, precision
        self.tokenizer = load_tokenizer(directory)
        config = get_text_config(read_json_object(directory / "config.json"))
        self.is_seq2seq = bool(config.get("is_encoder_decoder"))
        self._context_tokens = get_context_tokens(config)
        end_tokens = (config | read_json_object(directory / "generation_config.json")).get("eos_token_id")
        end_tokens = [
            self.tokenizer.get_special_token("eos_token"),
            *(end_tokens if isinstance(end_tokens, list) else [end_tokens]),
        ]
        self.end_tokens = [token for token in end_tokens if token is not None]

    def generate(
        self,
        prompts: Sequence[Prompt],
        sampling: Sampling,
        *,
        banned_words: Sequence[Collection[str]] | None = None,
        progress: Progress = ignore_progress,
    ) -> list[list[Completion]]:
        groups = self.generate_sequences(prompts, sampling, banned_words, progress)
        return [[sequence.to_completion() for sequence in group] for group in groups]

    def generate_sequences(
        self,
        prompts: Sequence[Prompt],
        sampling: Sampling,
        banned_words: Sequence[Collection[str]] | None = None,
        progress: Progress = ignore_progress,
    ) -> list[list[SequenceState]]:
        """As `generate`, but return the final states, which include the tokens."""
        get_filter = cache(BannedWordFilter)
        filters = list(map(get_filter, sampling.merge_banned_words(len(prompts), banned_words)))
        groups = []
        for index, tokens in enumerate(self.tokenizer.encode_prompts(prompts)):
            self._check_length(len(tokens) + sampling.max_tokens)
            groups.append(
                [
                    SequenceState(tokens, sampling, rng, filters[index], self.tokenizer, self.end_tokens)
                    for rng in sampling.create_rngs(index)
                ]
            )
        if sequences := [sequence for group in groups for sequence in group if not sequence.is_done]:
            self._decode_sequences(sequences, progress)
        return groups

    def compute_log_probabilities(
        self, pairs: Sequence[tuple[Prompt, str]], progress: Progress = ignore_progress
    ) -> list[list[float]]:
        prompts = {id(prompt): prompt for prompt, _ in pairs}
        prompt_tokens = dict(zip(prompts, self.tokenizer.encode_prompts(list(prompts.values())), strict=True))
        requests = [
            ScoringRequest(prompt_tokens[id(prompt)], [[token] for token in self.tokenizer.encode(text)])
            for prompt, text in pairs
        ]
        return [scores[:, 0].tolist() for scores in self._score_in_order(requests, progress, "Scoring")]

    def score_first_tokens(
        self, prompts: Sequence[Prompt], answers: Sequence[str], progress: Progress = ignore_progress
    ) -> NDArray[np.float64]:
        targets = [[self.tokenizer.encode(answer)[0] for answer in answers]]
        requests = [ScoringRequest(tokens, targets) for tokens in self.tokenizer.encode_prompts(prompts)]
        scores = self._score_in_order(requests, progress, "Checking texts")
        return np.array(scores, np.float64).reshape(len(prompts), len(answers))

    def _score_in_order(
        self, requests: list[ScoringRequest], progress: Progress, message: str
    ) -> list[Floats]:
        scores: list[Floats] = [np.empty((0, 1), np.float32)] * len(requests)
        indices = [index for index, request in enumerate(requests) if request.targets]
        for index in indices:
            self._check_length(len(requests[index].prompt) + len(requests[index].targets))
        results = self._score_requests([requests[index] for index in indices]) if indices else ()
        for done_count, (index, request_scores) in enumerate(results, 1):
            scores[indices[index]] = request_scores
            progress(done_count / len(indices), message)
        return scores

    def _check_length(self, token_count: int) -> None:
        if token_count > self._context_tokens:
            raise InputError(
                f"A prompt and its answer need {token_count:,} tokens, but {self.model.name} "
                f"reads at most {self._context_tokens:,}. Use shorter texts or another model."
            )

    @abstractmethod
    def _decode_sequences(self, sequences: list[SequenceState], progress: Progress) -> None:
        """Advance every sequence until it is done."""

    @abstractmethod
    def _score_requests(self, requests: list[ScoringRequest]) -> Iterator[tuple[int, Floats]]:
        """Yield each request's index and the log-probabilities of its targets, in any order."""
