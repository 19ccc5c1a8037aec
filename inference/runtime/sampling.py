"""The host's state of a completion during decoding, and the sampler of the int8 back end."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from inference.runtime.arrays import Floats
from inference.runtime.banned_words import BannedWordFilter
from inference.runtime.language import Completion, Sampling
from inference.runtime.tokenizer import REPLACEMENT_CHARACTER, PromptTokenizer


@dataclass(slots=True)
class SequenceState:
    prompt: list[int]
    sampling: Sampling
    rng: np.random.Generator
    banned_words: BannedWordFilter
    tokenizer: PromptTokenizer
    end_tokens: Collection[int]
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    finished: bool = False
    log_probability: float = 0.0

    @property
    def is_done(self) -> bool:
        return self.finished or len(self.tokens) >= self.sampling.max_tokens

    def try_append(self, token: int, log_probability: float) -> bool:
        """Append `token` and return True, or return False if it would complete a banned word."""
        if token in self.end_tokens:
            self.finished = True
        else:
            text = self._decode_with_token(token)
            # This runs for every token, and a substring test is cheaper than `find_stop_index`.
            is_stopped = any(map(text.__contains__, self.sampling.stop))
            if is_stopped:
                text = text[: self.sampling.find_stop_index(text)]
            if self.banned_words.has_match(text, len(self.text)):
                return False
            self.text, self.finished = text, is_stopped
        self.tokens.append(token)
        self.log_probability += log_probability
        return True

    def clear_tokens(self) -> None:
        self.tokens, self.text, self.finished, self.log_probability = [], "", False, 0.0

    def to_completion(self) -> Completion:
        return Completion(self.text, self.finished, self.log_probability / max(len(self.tokens), 1))

    def _decode_with_token(self, token: int) -> str:
        piece = self.tokenizer.get_piece(token)
        if self.text and self.text[-1] != REPLACEMENT_CHARACTER and REPLACEMENT_CHARACTER not in piece:
            return self.text + piece
        # A character can span several tokens, and some tokenizers drop the first token's leading space.
        return self.tokenizer.decode_after(self.prompt[-4:], [*self.tokens, token])


def compute_log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits - logits.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


def append_sampled_token(sequence: SequenceState, logits: Floats) -> None:
    """Append one sampled token. A token that would complete a banned word is excluded and resampled."""
    scores = compute_log_softmax(logits)
    while not sequence.try_append(token := _sample_token(sequence, scores), float(scores[token])):
        scores[token] = -np.inf


def _sample_token(sequence: SequenceState, scores: Floats) -> int:
    sampling = sequence.sampling
    if sampling.temperature == 0:
        return int(scores.argmax())
    top_k = min(sampling.top_k or len(scores), len(scores))
    candidates = np.argpartition(scores, -top_k)[-top_k:]
    candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
    cumulative = np.exp((scores[candidates] - scores[candidates[0]]) / sampling.temperature).cumsum()
    nucleus = cumulative[: int(cumulative.searchsorted(sampling.top_p * cumulative[-1])) + 1]
    return int(candidates[nucleus[:-1].searchsorted(sequence.rng.random() * nucleus[-1])])
