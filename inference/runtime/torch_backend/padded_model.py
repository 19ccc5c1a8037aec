"""The torch back end for language models that `tree_batch_model` does not support."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.attention import sdpa_kernel

from inference.progress import Progress
from inference.runtime.arrays import Floats, batch_by_length, pad_rows
from inference.runtime.local_model import LocalModel, ScoringRequest
from inference.runtime.memory import get_batch_bytes, get_batch_tokens, run_with_halving
from inference.runtime.models import Model
from inference.runtime.sampling import SequenceState
from inference.runtime.torch_backend.attention import ATTENTION_BACKENDS
from inference.runtime.torch_backend.logits import append_sampled_tokens, gather_scores

MAX_BATCH_SEQUENCES = {"cpu": 8, "mps": 64, "cuda": 1024}


class PaddedModel(LocalModel):
    """Any causal or seq2seq model, through transformers' own `generate`, in padded batches."""

    def __init__(self, model: Model, directory: Path, precision: str, torch_model: Any) -> None:
        super().__init__(model, directory, precision)
        self.torch_model = torch_model
        self.accelerated = torch_model.device.type != "cpu"

    def _decode_sequences(self, sequences: list[SequenceState], progress: Progress) -> None:
        sequences = sorted(sequences, key=lambda sequence: len(sequence.prompt))
        batch_size = self._get_batch_size(len(sequences[-1].prompt) + sequences[-1].sampling.max_tokens)
        for batch_number, batch in enumerate(batched(sequences, batch_size), 1):
            run_with_halving(self._generate_batch, batch)
            progress(min(batch_number * batch_size / len(sequences), 1), "Writing")

    def _score_requests(self, requests: list[ScoringRequest]) -> Iterator[tuple[int, Floats]]:
        lengths = [len(request.prompt) + len(request.targets) for request in requests]
        for indices in batch_by_length(lengths, get_batch_tokens(self.torch_model)):
            scores = run_with_halving(self._score_batch, [requests[index] for index in indices])
            yield from zip(indices, chain.from_iterable(scores), strict=True)

    def _get_batch_size(self, sequence_length: int) -> int:
        config, device = self.torch_model.config.get_text_config(), self.torch_model.device
        if device.type == "cpu":
            return MAX_BATCH_SEQUENCES["cpu"]
        # An upper bound for the keys and values of one token.
        token_bytes = 2 * config.num_hidden_layers * config.hidden_size * self.torch_model.dtype.itemsize
        batch_size: int = get_batch_bytes(device) // (token_bytes * sequence_length)
        return min(max(batch_size, 1), MAX_BATCH_SEQUENCES[device.type])

    def _generate_batch(self, sequences: Sequence[SequenceState]) -> None:
        end_token = self.end_tokens[0]
        # A batch that ran out of memory is run again from its start.
        for sequence in sequences:
            sequence.clear_tokens()

        def force_sampled_tokens(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            rows = [row for row, sequence in enumerate(sequences) if not sequence.is_done]
            append_sampled_tokens([sequences[row] for row in rows], logits[rows])
            tokens = [[end_token if sequence.is_done else sequence.tokens[-1]] for sequence in sequences]
            return torch.full_like(logits, -torch.inf).scatter_(1, torch.tensor(tokens).to(logits.device), 0)

        with sdpa_kernel(ATTENTION_BACKENDS):
            self.torch_model.generate(
                **self._pad_inputs([sequence.prompt for sequence in sequences], pad_left=not self.is_seq2seq),
                logits_processor=[force_sampled_tokens],
                do_sample=False,
                num_beams=1,
                # A checkpoint's default penalty would alter the logits, which no other back end does.
                repetition_penalty=1.0,
                use_cache=True,
                max_new_tokens=sequences[0].sampling.max_tokens,
                eos_token_id=end_token,
                pad_token_id=end_token,
            )

    def _score_batch(self, requests: Sequence[ScoringRequest]) -> list[Floats]:
        if self.is_seq2seq:
            labels = self._pad_inputs([request.continuation for request in requests])["input_ids"]
            logits = self.torch_model(
                **self._pad_inputs([request.prompt for request in requests]), labels=labels
            ).logits
            starts = [0] * len(requests)
        else:
            inputs = self._pad_inputs([request.input_tokens for request in requests])
            length = inputs["input_ids"].shape[1]
            logit_count = length - min(len(request.prompt) for request in requests) + 1
            logits = self.torch_model(**inputs, use_cache=False, logits_to_keep=logit_count).logits
            starts = [len(request.prompt) - 1 - (length - logits.shape[1]) for request in requests]
        rows = [
            logits[row, start : start + len(request.targets)]
            for row, (start, request) in enumerate(zip(starts, requests, strict=True))
        ]
        return gather_scores(requests, torch.cat(rows))

    def _pad_inputs(self, rows: Sequence[list[int]], *, pad_left: bool = False) -> dict[str, torch.Tensor]:
        order = -1 if pad_left else 1
        tokens = pad_rows([row[::order] for row in rows], -1)[:, ::order]
        arrays = {"input_ids": np.maximum(tokens, 0), "attention_mask": (tokens >= 0).astype(np.int64)}
        return {name: torch.from_numpy(value).to(self.torch_model.device) for name, value in arrays.items()}
