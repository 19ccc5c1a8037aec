"""The torch back end for Llama-style language models: thousands of sequences in batched prefix trees."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from inference.progress import Progress, scale_progress
from inference.runtime.arrays import Floats
from inference.runtime.local_model import LocalModel, ScoringRequest
from inference.runtime.memory import get_batch_bytes, run_with_halving
from inference.runtime.models import Model
from inference.runtime.sampling import SequenceState
from inference.runtime.torch_backend.logits import append_sampled_tokens, gather_scores
from inference.runtime.torch_backend.prefix_tree import (
    MAX_TREE_SEQUENCES,
    OWNERS,
    POSITION,
    TOKEN,
    PrefixTree,
    build_prefix_trees,
    create_padding_nodes,
)
from inference.runtime.torch_backend.tree_batch import ATTENTION_IMPLEMENTATION, TreeBatch, get_cache_shape

# Their logits are `lm_head(model(...))`, and their attention goes through transformers' AttentionInterface.
ARCHITECTURES = {"llama", "mistral", "qwen2", "qwen3", "smollm3"}
# At these batch sizes, matrix products are bound by arithmetic and not by reading the weights.
MAX_BATCH_SEQUENCES = {"cpu": 64, "mps": 256, "cuda": 4096}
MAX_DECODE_SLOTS = 4096  # in one tree
# Finished sequences leave the batch after this many steps. On CUDA, the steps replay one graph.
STEPS_BETWEEN_COMPACTIONS = {"cpu": 1, "mps": 1, "cuda": 16}
# With more sequences, a step takes longer on the GPU than launching its kernels takes on the host.
MAX_GRAPH_SEQUENCES = 2048
# A row of logits is held in the model's precision and in float32, with room for a temporary copy.
BYTES_PER_LOGIT = 12


def can_use_tree_batches(config: Mapping[str, Any]) -> bool:
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return (
        config.get("model_type") in ARCHITECTURES
        and not config.get("use_sliding_window", config.get("sliding_window"))
        # These change their frequencies with the sequence length, which a CUDA graph cannot do.
        and rope.get("rope_type", rope.get("type")) not in ("dynamic", "longrope")
    )


class TreeBatchModel(LocalModel):
    def __init__(self, model: Model, directory: Path, precision: str, torch_model: Any) -> None:
        super().__init__(model, directory, precision)
        torch_model.set_attn_implementation(ATTENTION_IMPLEMENTATION)
        self.torch_model = torch_model
        self.accelerated = torch_model.device.type != "cpu"

    def _decode_sequences(self, sequences: list[SequenceState], progress: Progress) -> None:
        sequences = sorted(sequences, key=lambda sequence: sequence.prompt)
        max_tokens = sequences[0].sampling.max_tokens
        prompts = [sequence.prompt for sequence in sequences]
        done_count = 0
        for indices in self._plan_batches(prompts, max_tokens):
            span = (done_count / len(sequences), (done_count + len(indices)) / len(sequences))
            run_batch = partial(self._generate_batch, progress=scale_progress(progress, *span))
            run_with_halving(run_batch, [sequences[index] for index in indices])
            done_count += len(indices)

    def _score_requests(self, requests: list[ScoringRequest]) -> Iterator[tuple[int, Floats]]:
        order = sorted(range(len(requests)), key=lambda index: requests[index].input_tokens)
        for batch in self._plan_batches([requests[index].input_tokens for index in order], 0):
            indices = [order[index] for index in batch]
            scores = run_with_halving(self._score_batch, [requests[index] for index in indices])
            yield from zip(indices, chain.from_iterable(scores), strict=True)

    def _plan_batches(self, sequences: Sequence[list[int]], max_tokens: int) -> Iterator[list[int]]:
        """Yield the indices of sorted `sequences` in batches of whole trees that fit in free memory."""
        config, device = self.torch_model.config, self.torch_model.device
        slot_bytes = math.prod(get_cache_shape(config, 1, 1)) * self.torch_model.dtype.itemsize
        batch_bytes = get_batch_bytes(device)
        batch: list[int] = []
        tree_count = node_count = width = start = 0
        for tree in _build_trees(sequences, max_tokens):
            tree_count += 1
            node_count, width = max(node_count, tree.nodes.shape[1]), max(width, len(tree.paths))
            tree_bytes = (node_count + width * max_tokens) * slot_bytes
            tree_bytes += width * config.vocab_size * BYTES_PER_LOGIT
            is_full = len(batch) + len(tree.paths) > MAX_BATCH_SEQUENCES[device.type]
            if batch and (is_full or tree_count * tree_bytes > batch_bytes):
                yield batch
                batch, tree_count, node_count, width = [], 1, tree.nodes.shape[1], len(tree.paths)
            batch += range(start, start := start + len(tree.paths))
        yield batch

    def _score_batch(self, requests: Sequence[ScoringRequest]) -> list[Floats]:
        trees = _build_trees([request.input_tokens for request in requests], 0)
        counts = [len(request.targets) for request in requests]
        states = TreeBatch(self.torch_model, trees, 0).run_prefill(counts).split(counts)
        # Logits over the vocabulary are large, so they are computed for a bounded number of rows at a time.
        chunk_size = max(MAX_BATCH_SEQUENCES[self.torch_model.device.type] // max(counts), 1)
        return [
            scores
            for chunk, rows in zip(batched(requests, chunk_size), batched(states, chunk_size), strict=True)
            for scores in gather_scores(chunk, self.torch_model.lm_head(torch.cat(rows)))
        ]

    def _generate_batch(self, sequences: Sequence[SequenceState], progress: Progress) -> None:
        # A batch that ran out of memory is run again from its start.
        for sequence in sequences:
            sequence.clear_tokens()
        max_tokens = sequences[0].sampling.max_tokens
        trees = _build_trees([sequence.prompt for sequence in sequences], max_tokens)
        iterator = iter(sequences)
        groups = [[next(iterator) for _ in tree.paths] for tree in trees]
        batch = TreeBatch(self.torch_model, trees, max(map(len, groups)) * (max_tokens - 1))
        append_sampled_tokens(sequences, self.torch_model.lm_head(batch.run_prefill([1] * len(sequences))))
        while active := [sequence for sequence in sequences if not sequence.is_done]:
            token_count = len(active[0].tokens)
            step_count = min(
                STEPS_BETWEEN_COMPACTIONS[self.torch_model.device.type], max_tokens - token_count
            )
            if len(active) > MAX_GRAPH_SEQUENCES:
                step_count = 1
            self._run_decode_steps(batch, groups, step_count)
            progress(
                1 - len(active) / len(sequences) * (1 - (token_count + step_count) / max_tokens), "Writing"
            )

    def _run_decode_steps(
        self, batch: TreeBatch, groups: Sequence[Sequence[SequenceState]], step_count: int
    ) -> None:
        """Append up to `step_count` tokens to each unfinished sequence. `groups` lists them by tree."""
        active_by_tree = [
            [(1 << index, sequence) for index, sequence in enumerate(group) if not sequence.is_done]
            for group in groups
        ]
        width = max(map(len, active_by_tree))
        table = create_padding_nodes(len(groups), width)
        nodes = table.reshape(3, -1)
        columns = np.array(
            [
                row * width + column
                for row, active in enumerate(active_by_tree)
                for column in range(len(active))
            ]
        )
        owners, sequences = map(list, zip(*chain.from_iterable(active_by_tree), strict=True))
        nodes[OWNERS, columns] = owners
        nodes[POSITION, columns] = [len(sequence.prompt) + len(sequence.tokens) - 1 for sequence in sequences]
        run_step = batch.create_decode_step(width, step_count)
        for _ in range(step_count):
            nodes[TOKEN, columns] = [sequence.tokens[-1] for sequence in sequences]
            # Copied before the step is launched, because a copy waits for the kernels that precede it.
            rows = torch.from_numpy(columns).to(self.torch_model.device)
            append_sampled_tokens(sequences, self.torch_model.lm_head(run_step(table)[rows]))
            columns = columns[[not sequence.finished for sequence in sequences]]
            sequences = [sequence for sequence in sequences if not sequence.finished]
            if not sequences:
                break
            nodes[POSITION, columns] += 1


def _build_trees(sequences: Sequence[list[int]], max_tokens: int) -> list[PrefixTree]:
    max_sequences = min(MAX_TREE_SEQUENCES, max(MAX_DECODE_SLOTS // max(max_tokens, 1), 1))
    return list(build_prefix_trees(sequences, max_sequences))
