"""The interface of language models, local or remote, and its input and output types."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from inference.progress import Progress, ignore_progress
from inference.runtime.models import Model


@dataclass(frozen=True)
class Chat:
    """A prompt in the model's chat format. A model without a chat template receives `to_text()`."""

    user: str
    system: str = ""
    examples: Sequence[tuple[str, str]] = ()
    # A prefill: the reply begins with this text, which the completion does not include.
    reply_start: str = ""

    def to_messages(self) -> list[dict[str, str]]:
        turns = [("system", self.system)] if self.system else []
        for request, reply in self.examples:
            turns += [("user", request), ("assistant", reply)]
        return [{"role": role, "content": content} for role, content in [*turns, ("user", self.user)]]

    def to_text(self) -> str:
        examples = [f"{request}\n{reply}" for request, reply in self.examples]
        return "\n\n".join(filter(None, [self.system, *examples, f"{self.user}\n{self.reply_start}"]))


# A string is continued verbatim, without a chat template.
type Prompt = str | Chat


@dataclass(frozen=True)
class Sampling:
    """Decoding parameters."""

    max_tokens: int = 32
    # Completions per prompt. A local model encodes the prompt once for all of them.
    count: int = 1
    # 0 selects greedy decoding.
    temperature: float = 0.7
    top_p: float = 0.95
    top_k: int = 50
    # A completion ends before the first of these.
    stop: Sequence[str] = ()
    # Whole words or phrases, in any casing, that no completion may contain.
    banned_words: Collection[str] = ()
    seed: int = 0
    # Constrains the reply on endpoints that support it. Callers use `generate_structured`, which sets it.
    response_schema: type[BaseModel] | None = None

    def create_rngs(self, prompt_index: int) -> list[np.random.Generator]:
        """Return a random generator for each completion, so that samples do not depend on batching."""
        return [
            np.random.default_rng([self.seed % 2**64, prompt_index, index]) for index in range(self.count)
        ]

    def merge_banned_words(
        self, prompt_count: int, words_by_prompt: Sequence[Collection[str]] | None
    ) -> list[tuple[str, ...]]:
        """Return the banned words of each prompt: `self.banned_words` and its entry of `words_by_prompt`."""
        pairs = zip(range(prompt_count), words_by_prompt or [()] * prompt_count, strict=True)
        return [(*self.banned_words, *words) for _, words in pairs]

    def find_stop_index(self, text: str) -> int | None:
        """Return the index of the earliest stop string in `text`, or None if it has none."""
        return min((text.index(stop) for stop in self.stop if stop in text), default=None)


@dataclass(frozen=True)
class Completion:
    text: str
    # False if it was truncated at `max_tokens`.
    finished: bool
    # Mean over its tokens. It is 0 from an endpoint that does not report it.
    log_probability: float


class LanguageModel(Protocol):
    model: Model
    # True on a local GPU, where one call should carry thousands of prompts.
    accelerated: bool

    def generate(
        self,
        prompts: Sequence[Prompt],
        sampling: Sampling,
        *,
        banned_words: Sequence[Collection[str]] | None = None,
        progress: Progress = ignore_progress,
    ) -> list[list[Completion]]:
        """Return `sampling.count` completions per prompt. `banned_words` has an entry per prompt."""

    def compute_log_probabilities(
        self, pairs: Sequence[tuple[Prompt, str]], progress: Progress = ignore_progress
    ) -> list[list[float]]:
        """Return the log-probability of each continuation token, for each (prompt, continuation)."""

    def score_first_tokens(
        self, prompts: Sequence[Prompt], answers: Sequence[str], progress: Progress = ignore_progress
    ) -> NDArray[np.float64]:
        """Return the log-probability of each answer's first token, with shape (prompts, answers).

        Only differences within a row, which are log-odds, are comparable between back ends.
        """
