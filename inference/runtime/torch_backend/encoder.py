"""Runs any transformers encoder or classifier in padded batches."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn.attention import sdpa_kernel

from inference.runtime.arrays import Floats, to_floats
from inference.runtime.encoders import Batch, Pooling, apply_pooling
from inference.runtime.memory import get_batch_tokens, run_with_halving
from inference.runtime.torch_backend.attention import ATTENTION_BACKENDS


class TorchEncoder:
    def __init__(self, torch_model: Any, pooling: Pooling | None = None) -> None:
        self.torch_model, self._pooling = torch_model, pooling
        self.accelerated = torch_model.device.type != "cpu"

    @property
    def batch_tokens(self) -> int:
        return get_batch_tokens(self.torch_model)

    def run_batches(self, batches: Sequence[Batch]) -> Iterator[Floats]:
        for batch in batches:
            yield np.concatenate(run_with_halving(partial(self._run_rows, batch), range(len(batch.indices))))

    def _run_rows(self, batch: Batch, rows: Sequence[int]) -> Floats:
        arrays = (batch.tokens, batch.token_types, batch.attention_mask)
        return to_floats(
            self._run_forward(
                *(torch.from_numpy(array[rows]).to(self.torch_model.device) for array in arrays)
            )
        )

    def _run_forward(
        self, tokens: torch.Tensor, token_types: torch.Tensor, mask: torch.Tensor
    ) -> torch.Tensor:
        inputs = {"input_ids": tokens, "attention_mask": mask.long()}
        if getattr(self.torch_model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = token_types
        with sdpa_kernel(ATTENTION_BACKENDS):
            output = self.torch_model(**inputs)[0]
        return apply_pooling(output.float(), mask, self._pooling) if self._pooling else output
