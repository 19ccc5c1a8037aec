"""Merges token sequences into prefix trees, so that a shared prefix is computed and stored once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inference.runtime.arrays import get_common_prefix_length

# The rows of a node table. OWNERS is a bit set of the sequences that contain the node.
TOKEN, POSITION, OWNERS = range(3)
# Attention kernels process queries in tiles of at least this size, so a tree's sequences share one read of
# its keys and values. It must be smaller than the index of PADDING_OWNER's bit.
MAX_TREE_SEQUENCES = 32
PADDING_OWNER = 1 << 62
# Attention within a tree is quadratic in its size. Only a tree with a single distinct prompt exceeds this.
MAX_PROMPT_NODES = 2048


@dataclass(frozen=True)
class PrefixTree:
    # Shape (3, node count). Every node follows its ancestors.
    nodes: NDArray[np.int64]
    # For each sequence, the node index of each of its tokens.
    paths: list[NDArray[np.int64]]


def build_prefix_trees(sequences: Sequence[list[int]], max_sequences: int) -> Iterator[PrefixTree]:
    """Yield trees of up to `max_sequences` consecutive sequences. Sorted sequences share the most."""
    tokens: list[int] = []
    paths: list[NDArray[np.int64]] = []
    for index, sequence in enumerate(sequences):
        previous = sequences[index - 1] if paths else []
        prefix_length = (
            len(sequence) if sequence == previous else get_common_prefix_length(previous, sequence)
        )
        new_count = len(sequence) - prefix_length
        if paths and (
            len(paths) == max_sequences or (new_count and len(tokens) + new_count > MAX_PROMPT_NODES)
        ):
            yield _create_tree(tokens, paths)
            tokens, paths, prefix_length = [], [], 0
        path = np.arange(len(sequence)) + len(tokens) - prefix_length
        if prefix_length:
            path[:prefix_length] = paths[-1][:prefix_length]
        tokens += sequence[prefix_length:]
        paths.append(path)
    if paths:
        yield _create_tree(tokens, paths)


def create_padding_nodes(tree_count: int, width: int) -> NDArray[np.int64]:
    """Return a node table of shape (3, tree_count, width) whose nodes attend only to each other."""
    nodes = np.zeros((3, tree_count, width), np.int64)
    nodes[OWNERS] = PADDING_OWNER
    return nodes


def _create_tree(tokens: list[int], paths: list[NDArray[np.int64]]) -> PrefixTree:
    nodes = np.zeros((3, len(tokens)), np.int64)
    nodes[TOKEN] = tokens
    for index, path in enumerate(paths):
        nodes[POSITION, path] = np.arange(len(path))
        nodes[OWNERS, path] |= 1 << index
    return PrefixTree(nodes, paths)
