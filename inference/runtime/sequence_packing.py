"""Scores many claims against one encoding of a text.

A classifier normally encodes a text again for each claim, because the text's tokens attend to the claim's.
Its answer hardly depends on that. With a mask that hides the claims from the text and from each other, one
sequence holds the text and dozens of claims, and each further claim costs only its own few tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from inference.progress import Progress
from inference.runtime.arrays import Floats, get_common_prefix_length
from inference.runtime.encoders import Encoder
from inference.runtime.models import Model
from inference.runtime.verifier import Scores
from inference.runtime.verifier_backends import MAX_PAIR_TOKENS, EntailmentBackend

# Claim tokens in one sequence. More would share the text better, but attention is quadratic.
PACK_TOKENS = 192
MAX_CLAIM_TOKENS = 128
# The mean amount by which packed log-odds fall below unpacked ones.
LOG_ODDS_OFFSET = 1.0
# Pairs packed at a time, which bounds the memory of the masks.
CHUNK_SIZE = 4096
PADDING_SEGMENT = -1


@dataclass(frozen=True)
class PackedSequence:
    tokens: NDArray[np.int64]
    positions: NDArray[np.int64]
    # 0 for the text's tokens, and from 1 up for each claim's.
    segments: NDArray[np.int64]
    # The index of each claim's classification token.
    claim_starts: NDArray[np.int64]


class PackedEncoder(Encoder, Protocol):
    def run_packs(self, packs: Sequence[PackedSequence]) -> Iterator[Floats]:
        """Yield the logits of all claims in order, in arrays of any number of rows."""


class PackedEntailmentBackend(EntailmentBackend):
    def __init__(self, model: Model, directory: Path, precision: str, encoder: PackedEncoder) -> None:
        super().__init__(model, directory, precision, encoder)
        self._run_packs = encoder.run_packs
        self._class_token, self._separator_token = self._tokenizer.backend.encode("").ids

    def score_packed(self, pairs: Sequence[tuple[str, str]], claim_prefix: str, progress: Progress) -> Scores:
        order = sorted(range(len(pairs)), key=pairs.__getitem__)
        scores, done_count = np.empty(len(pairs)), 0
        for start in range(0, len(order), CHUNK_SIZE):
            packs = self._pack_pairs(
                [pairs[index] for index in order[start : start + CHUNK_SIZE]], claim_prefix
            )
            for logits in self._run_packs(list(packs)):
                scores[order[done_count : done_count + len(logits)]] = (
                    self._to_log_odds(logits) + LOG_ODDS_OFFSET
                )
                done_count += len(logits)
                progress(done_count / len(pairs), "Checking texts")
        return scores

    def _pack_pairs(self, pairs: Sequence[tuple[str, str]], claim_prefix: str) -> Iterator[PackedSequence]:
        """Yield packs of `pairs`, in which the pairs of one text must be adjacent."""
        claims = list({claim for _, claim in pairs})
        claim_tokens = self._tokenizer.encode_texts(claims)
        prefix = self._tokenizer.encode(claim_prefix.strip())[: MAX_CLAIM_TOKENS // 2]
        # Only tokens that start every claim are shared: the last may merge with a hypothesis's first word.
        prefix = prefix[: min(get_common_prefix_length(prefix, tokens) for tokens in claim_tokens)]
        suffixes = {
            claim: [self._class_token, *tokens[len(prefix) : MAX_CLAIM_TOKENS], self._separator_token]
            for claim, tokens in zip(claims, claim_tokens, strict=True)
        }
        claims_by_text: dict[str, list[list[int]]] = {}
        for text, claim in pairs:
            claims_by_text.setdefault(text, []).append(suffixes[claim])
        for tokens, text_claims in zip(
            self._tokenizer.encode_texts(list(claims_by_text)), claims_by_text.values(), strict=True
        ):
            text_tokens = tokens[: MAX_PAIR_TOKENS - MAX_CLAIM_TOKENS - 3]
            pack_count = -(-sum(map(len, text_claims)) // max(PACK_TOKENS, 2 * len(text_tokens)))
            pack_size = -(-len(text_claims) // pack_count)
            shared_tokens = [self._class_token, *text_tokens, self._separator_token, *prefix]
            for start in range(0, len(text_claims), pack_size):
                yield pack_claims(shared_tokens, text_claims[start : start + pack_size])


def pack_claims(text: list[int], claims: Sequence[list[int]]) -> PackedSequence:
    """Concatenate `text` and `claims`. Each claim starts with its own classification token, at position 0."""
    lengths = [len(text), *map(len, claims)]
    starts = np.array([0, *accumulate(lengths[:-1])], np.int64)
    segments = np.repeat(np.arange(len(lengths)), lengths)
    positions = np.arange(len(segments)) - starts[segments]
    positions[len(text) :] += len(text) - 1
    positions[starts] = 0
    return PackedSequence(np.fromiter(chain(text, *claims), np.int64), positions, segments, starts[1:])


def get_attention_mask(segments: Any, positions: Any) -> Any:
    """Return which tokens attend to which, for numpy arrays or tensors whose last axis is the sequence."""
    # A claim attends to its own classification token in place of the text's.
    is_shared = (segments == 0) & (positions > 0)
    return (segments[..., :, None] == segments[..., None, :]) | is_shared[..., None, :]
