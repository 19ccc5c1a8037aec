"""A prefix cache: a trie of tokens, whose nodes are the slots of a decoder's key-value cache.

The decoder receives the nodes as one sequence, with a mask that lets each attend only to its ancestors.
A shared prefix is therefore computed and stored once, without padding or copying.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from inference.runtime.arrays import Floats, get_common_prefix_length

ROOT = -1
# New tokens in one forward pass. The activations of a larger pass exceed the CPU's cache.
MAX_PASS_TOKENS = 256


@dataclass(frozen=True)
class DecoderInput:
    """Tokens to append to the key-value cache."""

    tokens: NDArray[np.int64]
    positions: NDArray[np.int64]
    # Shape (new tokens, slots up to the last new one).
    attention_mask: NDArray[np.bool_]
    # The indices of the tokens whose logits are requested.
    logit_rows: list[int]


class Decoder(Protocol):
    # The slot count at which it is fastest.
    capacity: int

    def allocate_cache(self, capacity: int) -> list[Any]:
        """Return the arrays of a key-value cache. Their third axis is the slot."""

    def run_forward(self, inputs: DecoderInput, cache: list[Any]) -> Floats:
        """Append `inputs` to `cache`, and return the requested logits."""


def count_nodes(sequences: Sequence[Sequence[int]]) -> int:
    """Return the node count of the trie of `sequences`."""
    ordered = sorted(map(tuple, sequences))
    pairs = zip([(), *ordered], ordered, strict=False)
    return sum(len(tokens) - get_common_prefix_length(previous, tokens) for previous, tokens in pairs)


class PrefixCache:
    def __init__(self, decoder: Decoder, capacity: int) -> None:
        self._decoder = decoder
        self._capacity = capacity
        # Maps (parent slot, token) to the child's slot.
        self._slots: dict[tuple[int, int], int] = {}
        self._size = 0
        self._attention_mask = np.zeros((capacity, capacity), dtype=bool)
        self._cache = decoder.allocate_cache(capacity)

    def compute_logits(self, sequences: Sequence[Sequence[int]], row_counts: Sequence[int]) -> list[Floats]:
        """Return the logits of the last `row_counts[i]` tokens of sequence i. All must fit the capacity."""
        requests = list(zip(sequences, row_counts, strict=True))
        cached_paths = [self._find_path(tokens[:-row_count]) for tokens, row_count in requests]
        reused_slots = {slot for path in cached_paths for slot in path}
        max_new_count = sum(map(len, sequences)) - sum(map(len, cached_paths))
        # Unused nodes still cost attention, so many of them are evicted even if there are free slots.
        if self._size + max_new_count > self._capacity or self._size - len(reused_slots) > MAX_PASS_TOKENS:
            self._compact_slots(sorted(reused_slots))
        start = self._size
        new_nodes: list[tuple[int, int]] = []
        outputs = [self._insert_tokens(tokens, count, start, new_nodes) for tokens, count in requests]
        output_slots = sorted({slot for slots in outputs for slot in slots})
        logits = np.concatenate(
            [
                self._run_nodes(start + offset, new_nodes[offset : offset + MAX_PASS_TOKENS], output_slots)
                for offset in range(0, len(new_nodes), MAX_PASS_TOKENS)
            ]
        )
        row_by_slot = {slot: row for row, slot in enumerate(output_slots)}
        return [logits[[row_by_slot[slot] for slot in slots]] for slots in outputs]

    def _find_path(self, tokens: Sequence[int]) -> list[int]:
        """Return the slots of the longest cached prefix of `tokens`."""
        path, slot = [], ROOT
        for token in tokens:
            if (slot, token) not in self._slots:
                break
            slot = self._slots[slot, token]
            path.append(slot)
        return path

    def _insert_tokens(
        self, tokens: Sequence[int], row_count: int, first_new_slot: int, new_nodes: list[tuple[int, int]]
    ) -> list[int]:
        """Add (token, position) to `new_nodes` for each uncached token. Return the last `row_count` slots."""
        path = self._find_path(tokens[:-row_count])
        for position in range(len(path), len(tokens)):
            parent = path[-1] if path else ROOT
            slot = self._slots.get((parent, tokens[position]), ROOT)
            # Logits are not cached, so a node from an earlier call is recomputed if they are requested.
            if slot < first_new_slot:
                slot = self._size
                self._size += 1
                self._slots.setdefault((parent, tokens[position]), slot)
                self._attention_mask[slot] = self._attention_mask[parent] if path else False
                self._attention_mask[slot, slot] = True
                new_nodes.append((tokens[position], position))
            path.append(slot)
        return path[-row_count:]

    def _compact_slots(self, slots: list[int]) -> None:
        """Evict every node but those in `slots`, and move these to the start of the cache."""
        new_slots = {ROOT: ROOT} | {old_slot: new_slot for new_slot, old_slot in enumerate(slots)}
        self._slots = {
            (new_slots[parent], token): new_slots[slot]
            for (parent, token), slot in self._slots.items()
            if slot in new_slots
        }
        self._size = len(slots)
        mask = self._attention_mask[np.ix_(slots, slots)]
        self._attention_mask[: self._size] = False
        self._attention_mask[: self._size, : self._size] = mask
        unmoved_count = get_common_prefix_length(slots, range(self._size))
        for array in self._cache:
            array[:, :, unmoved_count : self._size] = array[:, :, slots[unmoved_count:]]

    def _run_nodes(self, start: int, nodes: list[tuple[int, int]], output_slots: list[int]) -> Floats:
        end = start + len(nodes)
        tokens, positions = np.array(nodes, dtype=np.int64).T.copy()
        logit_rows = [slot - start for slot in output_slots if start <= slot < end]
        inputs = DecoderInput(tokens, positions, self._attention_mask[start:end, :end], logit_rows)
        return self._decoder.run_forward(inputs, self._cache)
