"""The interface of encoder back ends, which classifiers and embedders share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from inference.runtime.arrays import Floats, batch_by_length, pad_rows
from inference.runtime.tokenizer import PromptTokenizer

# Texts tokenized at a time, which bounds the memory.
CHUNK_SIZE = 4096

type Pooling = Literal["mean", "cls"]


@dataclass(frozen=True)
class Batch:
    indices: list[int]
    tokens: NDArray[np.int64]
    token_types: NDArray[np.int64]
    # False for padding.
    attention_mask: NDArray[np.bool_]


class Encoder(Protocol):
    # Whether it runs on a GPU.
    accelerated: bool

    @property
    def batch_tokens(self) -> int:
        """The maximum number of padded tokens in a batch."""

    def run_batches(self, batches: Sequence[Batch]) -> Iterator[Floats]:
        """Yield the logits or the pooled hidden states of each batch, in order."""


def apply_pooling(states: Any, attention_mask: Any, pooling: Pooling) -> Any:
    """Return an unnormalized vector for each row of `states`, which is a numpy array or a tensor."""
    return states[:, 0] if pooling == "cls" else (states * attention_mask[..., None]).sum(1)


def run_texts(
    encoder: Encoder, tokenizer: PromptTokenizer, texts: Sequence[str] | Sequence[tuple[str, str]]
) -> Iterator[tuple[Batch, Floats]]:
    """Yield each batch of `texts` with the encoder's output. Batches group texts of similar length."""
    for start in range(0, len(texts), CHUNK_SIZE):
        chunk = [
            tokenizer.escape_text(text) if isinstance(text, str) else tuple(map(tokenizer.escape_text, text))
            for text in texts[start : start + CHUNK_SIZE]
        ]
        encodings = tokenizer.backend.encode_batch_fast(chunk)
        batches = [
            Batch(
                [start + index for index in indices],
                pad_rows(
                    [encodings[index].ids for index in indices], tokenizer.get_special_token("pad_token") or 0
                ),
                pad_rows([encodings[index].type_ids for index in indices], 0),
                pad_rows([encodings[index].attention_mask for index in indices], 0).astype(bool),
            )
            for indices in batch_by_length([len(encoding) for encoding in encodings], encoder.batch_tokens)
        ]
        yield from zip(batches, encoder.run_batches(batches), strict=True)
