"""The int8 back end for language models."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from inference.progress import Progress
from inference.runtime.arrays import Floats
from inference.runtime.int8.prefix_cache import Decoder, PrefixCache, count_nodes
from inference.runtime.local_model import LocalModel, ScoringRequest
from inference.runtime.models import Model
from inference.runtime.sampling import SequenceState, append_sampled_token, compute_log_softmax

# Slots beyond the longest prompt, so that its completions are still decoded together.
SPARE_SLOTS = 640
MAX_ACTIVE_SEQUENCES = 64
MAX_LOGIT_ROWS = 256


class Int8LanguageModel(LocalModel):
    """Continuous batching over a prefix cache: a waiting sequence starts as soon as slots are free."""

    def __init__(self, model: Model, directory: Path, precision: str, decoder: Decoder) -> None:
        super().__init__(model, directory, precision)
        self._decoder = decoder

    def _decode_sequences(self, sequences: list[SequenceState], progress: Progress) -> None:
        capacity = max(self._decoder.capacity, *(_count_slots([state]) + SPARE_SLOTS for state in sequences))
        prefix_cache = PrefixCache(self._decoder, capacity)
        waiting = sorted(sequences, key=lambda sequence: sequence.prompt, reverse=True)
        active: list[SequenceState] = []
        while waiting or active:
            while (
                waiting
                and len(active) < MAX_ACTIVE_SEQUENCES
                and _count_slots([*active, waiting[-1]]) <= capacity
            ):
                active.append(waiting.pop())
            logits = prefix_cache.compute_logits(
                [sequence.prompt + sequence.tokens for sequence in active], [1] * len(active)
            )
            for sequence, rows in zip(active, logits, strict=True):
                append_sampled_token(sequence, rows[0])
            active = [sequence for sequence in active if not sequence.is_done]
            progress(1 - (len(waiting) + len(active)) / len(sequences), "Writing")

    def _score_requests(self, requests: list[ScoringRequest]) -> Iterator[tuple[int, Floats]]:
        sequences = [request.input_tokens for request in requests]
        row_counts = [len(request.targets) for request in requests]
        capacity = max(self._decoder.capacity, max(map(len, sequences)) + SPARE_SLOTS)
        prefix_cache = PrefixCache(self._decoder, capacity)
        waiting = sorted(range(len(requests)), key=sequences.__getitem__, reverse=True)
        while waiting:
            batch = [waiting.pop()]
            node_count, row_count = len(sequences[batch[0]]), row_counts[batch[0]]
            while waiting:
                previous, following = sequences[batch[-1]], sequences[waiting[-1]]
                row_count += row_counts[waiting[-1]]
                node_count += count_nodes([previous, following]) - len(previous)
                # Each row of logits may take one more slot, where an earlier batch already made its node.
                if node_count + row_count > capacity or row_count > MAX_LOGIT_ROWS:
                    break
                batch.append(waiting.pop())
            logits = prefix_cache.compute_logits(
                [sequences[index] for index in batch], [row_counts[index] for index in batch]
            )
            for index, rows in zip(batch, logits, strict=True):
                yield (
                    index,
                    np.take_along_axis(compute_log_softmax(rows), np.array(requests[index].targets), 1),
                )


def _count_slots(sequences: list[SequenceState]) -> int:
    prompts = {id(sequence.prompt): sequence.prompt for sequence in sequences}
    return count_nodes(list(prompts.values())) + sum(sequence.sampling.max_tokens for sequence in sequences)
