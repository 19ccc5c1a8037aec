"""Runs a transformers decoder on a batch of prefix trees, with a static key-value cache.

Each batch row is one tree. A node attends to the nodes that share an owner with it and have no later
position, which are its ancestors. The mask is computed on the device from the node table.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AttentionInterface

from inference.runtime.torch_backend.attention import compute_attention, get_aligned_length, to_additive_mask
from inference.runtime.torch_backend.prefix_tree import (
    OWNERS,
    POSITION,
    TOKEN,
    PrefixTree,
    create_padding_nodes,
)
from inference.settings import DeviceSettings

ATTENTION_IMPLEMENTATION = "prefix_tree"
# Tokens in one forward pass over the prompts, which bounds the memory of activations and masks.
PREFILL_TOKENS = 16_384
# Capturing a CUDA graph costs about two eager steps.
MIN_GRAPH_STEPS = 4


def get_cache_shape(config: Any, tree_count: int, capacity: int) -> tuple[int, ...]:
    head_dim = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    return (config.num_hidden_layers, 2, tree_count, config.num_key_value_heads, capacity, head_dim)


def should_capture_graphs(device: torch.device) -> bool:
    return device.type == "cuda" and DeviceSettings.load().cuda_graphs


class TreeBatch:
    def __init__(self, torch_model: Any, trees: Sequence[PrefixTree], decode_slot_count: int) -> None:
        """Allocate a cache for `trees`, with `decode_slot_count` further slots in each."""
        self._torch_model, self._trees, self._device = torch_model, trees, torch_model.device
        self._prompt_length = self._length = max(tree.nodes.shape[1] for tree in trees)
        capacity = get_aligned_length(self._length + decode_slot_count)
        shape = get_cache_shape(torch_model.config, len(trees), capacity)
        self._cache = torch.zeros(shape, dtype=torch_model.dtype, device=self._device)
        # An unused slot has no owner, so no node attends to it.
        self._nodes = torch.zeros((3, len(trees), capacity), dtype=torch.long, device=self._device)
        self._graph: Any = None

    def run_prefill(self, output_counts: Sequence[int]) -> torch.Tensor:
        """Run the trees. Return the hidden states of the last `output_counts[i]` tokens of sequence i."""
        table = create_padding_nodes(len(self._trees), self._prompt_length)
        for row, tree in enumerate(self._trees):
            table[:, row, : tree.nodes.shape[1]] = tree.nodes
        paths = [
            row * self._prompt_length + path for row, tree in enumerate(self._trees) for path in tree.paths
        ]
        outputs = np.concatenate([path[-count:] for path, count in zip(paths, output_counts, strict=True)])
        nodes, output_indices = (torch.from_numpy(array).to(self._device) for array in (table, outputs))
        slots = torch.arange(self._prompt_length, device=self._device)
        width = max(PREFILL_TOKENS // len(self._trees), 1)
        states = [
            self._run_forward(nodes[:, :, start : start + width], slots[start : start + width], start + width)
            for start in range(0, self._prompt_length, width)
        ]
        return torch.cat(states, 1).flatten(0, 1)[output_indices]

    def create_decode_step(self, width: int, step_count: int) -> Callable[[NDArray[np.int64]], torch.Tensor]:
        """Return a function for the next `step_count` steps, each of which appends `width` nodes a tree.

        It takes a node table and returns the nodes' hidden states, which its next call may overwrite.
        """
        nodes = torch.zeros((3, len(self._trees), width), dtype=torch.long, device=self._device)
        slots = torch.arange(self._length - width, self._length, device=self._device)
        self._length += width * step_count
        forward: Callable[[], torch.Tensor] = partial(self._run_forward, nodes, slots, self._length)
        if step_count >= MIN_GRAPH_STEPS and should_capture_graphs(self._device):
            forward = self._capture_graph(forward)

        def run_step(table: NDArray[np.int64]) -> torch.Tensor:
            nodes.copy_(torch.from_numpy(table))
            slots.add_(width)
            return forward().flatten(0, 1)

        return run_step

    def _run_forward(self, nodes: torch.Tensor, slots: torch.Tensor, attended_length: int) -> torch.Tensor:
        self._nodes.index_copy_(2, slots, nodes)
        queries, keys = nodes[..., None], self._nodes[:, :, None, : get_aligned_length(attended_length)]
        is_visible = ((queries[OWNERS] & keys[OWNERS]) != 0) & (keys[POSITION] <= queries[POSITION])
        config = self._torch_model.config
        group_size = config.num_attention_heads // config.num_key_value_heads
        mask = to_additive_mask(is_visible, self._torch_model.dtype).repeat(1, group_size, 1)[:, None]
        output = self._torch_model.model(
            input_ids=nodes[TOKEN],
            position_ids=nodes[POSITION],
            use_cache=False,
            tree_state=(self._cache, slots, mask),
        )
        return output.last_hidden_state

    def _capture_graph(self, forward: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
        """Return an equivalent of `forward` that launches its thousands of kernels with one call."""
        graph = torch.cuda.CUDAGraph()
        pool = self._graph.pool() if self._graph else None
        stream = get_capture_stream(self._device)
        with torch.cuda.device(self._device), torch.cuda.graph(graph, pool, stream, "thread_local"):
            states = forward()
        self._graph = graph

        def replay_graph() -> torch.Tensor:
            graph.replay()
            return states

        return replay_graph


@cache
def get_capture_stream(device: torch.device) -> Any:
    """Return one stream a device, because cuBLAS keeps a workspace for every stream that it has used."""
    return torch.cuda.Stream(device)


def _compute_tree_attention(
    module: Any,
    queries: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    attention_mask: None,
    *,
    scaling: float,
    tree_state: tuple[torch.Tensor, torch.Tensor, torch.Tensor],
    **_: object,
) -> tuple[torch.Tensor, None]:
    layer_caches, slots, mask = tree_state
    key_cache, value_cache = layer_caches[module.layer_idx]
    length = mask.shape[-1]
    keys = key_cache.index_copy_(2, slots, keys)[:, :, :length]
    values = value_cache.index_copy_(2, slots, values)[:, :, :length]
    # Query heads that share a key head become rows of one head, which avoids copying the cache.
    grouped_queries = queries.reshape(*keys.shape[:2], -1, queries.shape[-1])
    output = compute_attention(grouped_queries, keys, values, mask, scaling)
    return output.reshape(queries.shape).transpose(1, 2), None


AttentionInterface.register(ATTENTION_IMPLEMENTATION, _compute_tree_attention)
