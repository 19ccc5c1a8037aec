"""Samples from logits and gathers scores on the device. The host receives only the selected values."""

from collections.abc import Sequence

import numpy as np
import torch

from inference.runtime.arrays import Floats, to_floats
from inference.runtime.local_model import ScoringRequest
from inference.runtime.sampling import SequenceState


def append_sampled_tokens(sequences: Sequence[SequenceState], logits: torch.Tensor) -> None:
    """Append one token to each sequence, as `append_sampled_token` does, from a row of `logits` each."""
    scores = torch.log_softmax(logits, -1, dtype=torch.float32)
    while sequences:
        tokens = _sample_tokens(sequences, scores)
        samples = zip(sequences, tokens[:, 0].tolist(), scores.gather(1, tokens)[:, 0].tolist(), strict=True)
        rejected_rows = [
            row
            for row, (sequence, token, score) in enumerate(samples)
            if not sequence.try_append(token, score)
        ]
        sequences = [sequences[row] for row in rejected_rows]
        if sequences:
            scores = scores.scatter_(1, tokens, -torch.inf)[rejected_rows]


def gather_scores(requests: Sequence[ScoringRequest], logits: torch.Tensor) -> list[Floats]:
    """Return the log-probabilities of each request's targets. `logits` has a row for each position."""
    targets = torch.tensor([row for request in requests for row in request.targets], device=logits.device)
    scores = torch.log_softmax(logits, -1, dtype=torch.float32).gather(1, targets)
    return np.split(to_floats(scores), np.cumsum([len(request.targets) for request in requests[:-1]]))


def _sample_tokens(sequences: Sequence[SequenceState], scores: torch.Tensor) -> torch.Tensor:
    sampling, vocabulary_size = sequences[0].sampling, scores.shape[1]
    if sampling.temperature == 0:
        return scores.argmax(1, keepdim=True)
    # Each sequence has its own random stream, so its samples do not depend on the rest of the batch.
    uniform = torch.tensor([sequence.rng.random() for sequence in sequences])[:, None]
    top_scores, candidates = scores.topk(min(sampling.top_k or vocabulary_size, vocabulary_size))
    cumulative = ((top_scores - top_scores[:, :1]) / sampling.temperature).exp().cumsum(1)
    nucleus_end = (cumulative[:, :-1] < sampling.top_p * cumulative[:, -1:]).sum(1, keepdim=True)
    threshold = uniform.to(scores.device) * cumulative.gather(1, nucleus_end)
    return candidates.gather(1, (cumulative[:, :-1] < threshold).sum(1, keepdim=True))
