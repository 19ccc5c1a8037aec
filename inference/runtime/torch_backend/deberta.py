"""A DeBERTa-v3 classifier in torch, with fused attention and a position for each token.

transformers' forward pass cannot run packed sequences in a batch, because it takes one table of relative
positions for all rows. It also projects and copies all 512 position embeddings for every row.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from inference.runtime.arrays import Floats, batch_by_length, pad_rows, to_floats
from inference.runtime.memory import run_with_halving
from inference.runtime.sequence_packing import PADDING_SEGMENT, PackedSequence, get_attention_mask
from inference.runtime.torch_backend.attention import compute_attention, get_aligned_length, to_additive_mask
from inference.runtime.torch_backend.encoder import TorchEncoder
from inference.runtime.verifier_backends import MAX_PAIR_TOKENS


def compute_offset_tables(encoder: Any, attention: Any) -> list[torch.Tensor]:
    """Return a layer's position keys and position queries for each offset from -511 to 512.

    Each has the shape (head count, head size, offset count).
    """
    span = encoder.position_buckets
    offsets = torch.arange(1 - MAX_PAIR_TOKENS, MAX_PAIR_TOKENS + 1)
    tables = []
    for projection, sign in ((attention.key_proj, -1), (attention.query_proj, 1)):
        buckets = make_log_bucket_position(sign * offsets, span, encoder.max_relative_positions).long()
        table = projection(encoder.get_rel_embedding())[(buckets + span).clamp(0, 2 * span - 1)]
        tables.append(table.T.reshape(attention.num_attention_heads, -1, len(offsets)))
    return tables


class DebertaClassifier(TorchEncoder):
    def __init__(self, torch_model: Any) -> None:
        super().__init__(torch_model)
        encoder = torch_model.deberta.encoder
        self._scale = (3 * encoder.layer[0].attention.self.attention_head_size) ** -0.5
        self._offset_tables = [
            [self._scale * table for table in compute_offset_tables(encoder, layer.attention.self)]
            for layer in encoder.layer
        ]

    def run_packs(self, packs: Sequence[PackedSequence]) -> Iterator[Floats]:
        logits: dict[int, Floats] = {}
        for indices in batch_by_length([len(pack.tokens) for pack in packs], self.batch_tokens):
            results = run_with_halving(self._run_pack_batch, [packs[index] for index in indices])
            logits.update(zip(indices, chain.from_iterable(results), strict=True))
        yield np.concatenate([logits[index] for index in range(len(packs))])

    def _run_pack_batch(self, packs: Sequence[PackedSequence]) -> list[Floats]:
        arrays = (
            pad_rows([pack.tokens for pack in packs], 0),
            pad_rows([pack.positions for pack in packs], 0),
            pad_rows([pack.segments for pack in packs], PADDING_SEGMENT),
            np.repeat(np.arange(len(packs)), [len(pack.claim_starts) for pack in packs]),
            np.concatenate([pack.claim_starts for pack in packs]),
        )
        tokens, positions, segments, rows, columns = (
            torch.from_numpy(array).to(self.torch_model.device) for array in arrays
        )
        states = self._encode_tokens(tokens, positions, segments, int(arrays[1].max()) + 1)
        logits = to_floats(self._classify_states(states[rows, columns]))
        return np.split(logits, np.cumsum([len(pack.claim_starts) for pack in packs[:-1]]))

    def _run_forward(
        self, tokens: torch.Tensor, token_types: torch.Tensor, mask: torch.Tensor
    ) -> torch.Tensor:
        positions = torch.arange(tokens.shape[1], device=tokens.device).expand_as(tokens)
        segments = torch.where(mask, 0, PADDING_SEGMENT)
        return self._classify_states(self._encode_tokens(tokens, positions, segments, tokens.shape[1])[:, 0])

    def _classify_states(self, states: torch.Tensor) -> torch.Tensor:
        return self.torch_model.classifier(self.torch_model.pooler(states[:, None]))

    def _encode_tokens(
        self, tokens: torch.Tensor, positions: torch.Tensor, segments: torch.Tensor, position_count: int
    ) -> torch.Tensor:
        padding = (0, get_aligned_length(tokens.shape[1]) - tokens.shape[1])
        tokens, positions = (torch.nn.functional.pad(table, padding) for table in (tokens, positions))
        segments = torch.nn.functional.pad(segments, padding, value=PADDING_SEGMENT)
        mask = to_additive_mask(get_attention_mask(segments, positions), self.torch_model.dtype)[:, None]
        # Only the offsets from 1 - max_offset to max_offset can occur.
        max_offset = get_aligned_length(position_count)
        used_offsets = slice(MAX_PAIR_TOKENS - max_offset, MAX_PAIR_TOKENS + max_offset)
        head_count = self.torch_model.config.num_attention_heads
        offset_indices = (positions[:, None, :] - positions[:, :, None] + max_offset - 1)[:, None]
        offset_indices = offset_indices.expand(-1, head_count, -1, -1)

        def score_offsets(vectors: torch.Tensor, table: torch.Tensor) -> torch.Tensor:
            return torch.einsum("bhld,hdo->bhlo", vectors, table[..., used_offsets]).gather(3, offset_indices)

        base_model = self.torch_model.deberta
        states = base_model.embeddings.LayerNorm(base_model.embeddings.word_embeddings(tokens))
        for layer, (position_keys, position_queries) in zip(
            base_model.encoder.layer, self._offset_tables, strict=True
        ):
            attention = layer.attention.self
            queries, keys, values = (
                projection(states).unflatten(2, (head_count, -1)).transpose(1, 2)
                for projection in (attention.query_proj, attention.key_proj, attention.value_proj)
            )
            bias = score_offsets(queries, position_keys).add_(score_offsets(keys, position_queries).mT)
            context = compute_attention(queries, keys, values, bias.add_(mask), self._scale)
            states = layer.attention.output(context.transpose(1, 2).flatten(2), states)
            states = layer.output(layer.intermediate(states), states)
        return states
