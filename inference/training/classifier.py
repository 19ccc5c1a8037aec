"""Runs an entailment classifier during training, with a cache of its frozen layers' hidden states."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from inference.progress import Progress
from inference.runtime import VerifierSettings
from inference.runtime.arrays import batch_by_length
from inference.runtime.memory import get_batch_bytes, get_batch_tokens, run_with_halving
from inference.runtime.verifier import Scores
from inference.runtime.verifier_backends import get_entailment_label
from inference.training.trainable_model import TrainableModel

# A hypothesis and a text.
type Pair = tuple[str, str]

MAX_TRAINING_TOKENS = 256
# Their layers are a plain list at `encoder.layer`, so a slice of it can be run alone.
SLICEABLE_MODEL_TYPES = {"bert", "roberta", "xlm-roberta", "deberta-v2"}


class Classifier:
    def __init__(self, model: TrainableModel, settings: VerifierSettings) -> None:
        self._module, self._tokenizer = model.module, model.tokenizer
        self.settings, self._enable_autocast = settings, model.enable_autocast
        config = self._module.config
        self._label = get_entailment_label(config.id2label)
        has_convolution = getattr(config, "conv_kernel_size", 0)
        is_sliceable = config.model_type in SLICEABLE_MODEL_TYPES and not has_convolution
        self._frozen_layer_count = model.frozen_layer_count if is_sliceable else 0
        self._encodings: dict[Pair, Any] = {}
        self._states: dict[Pair, torch.Tensor] = {}
        self._cached_bytes, self._max_cached_bytes = 0, get_batch_bytes(model.device)
        if config.model_type == "deberta-v2" and config.relative_attention:
            for layer in self._module.base_model.encoder.layer:
                layer.attention.self.register_forward_pre_hook(_trim_relative_positions, with_kwargs=True)

    def count_tokens(self, pair: Pair) -> int:
        return len(self._encode_pair(pair)["input_ids"])

    def predict(self, pairs: Sequence[Pair], progress: Progress) -> Scores:
        """Return the log-odds of `pairs`, in the largest batches that suit the device."""
        log_odds, batches = np.empty(len(pairs)), self._plan_batches(pairs)
        for batch_index, indices in enumerate(batches):
            progress(batch_index / len(batches), "Validating")
            with self._enable_autocast():
                results = run_with_halving(self.compute_log_odds, [pairs[index] for index in indices])
            log_odds[indices] = torch.cat(results).tolist()
        return log_odds

    def cache_frozen_states(self, pairs: Sequence[Pair]) -> None:
        """Run the frozen layers in large batches, until the cache is full."""
        for indices in self._plan_batches(pairs) if self._frozen_layer_count else ():
            if self._cached_bytes < self._max_cached_bytes:
                with self._enable_autocast():
                    run_with_halving(self._get_frozen_states, [pairs[index] for index in indices])

    def _plan_batches(self, pairs: Sequence[Pair]) -> list[list[int]]:
        return list(
            batch_by_length([self.count_tokens(pair) for pair in pairs], get_batch_tokens(self._module))
        )

    def compute_log_odds(self, pairs: Sequence[Pair]) -> torch.Tensor:
        """Return the uncalibrated log-odds of entailment for one batch, with gradients."""
        inputs = self._pad_inputs(pairs)
        if self._frozen_layer_count:
            states = pad_sequence(self._get_frozen_states(pairs), batch_first=True)
            encoder = self._module.base_model.encoder
            with (
                self._select_layers(slice(self._frozen_layer_count, None)),
                encoder.register_forward_pre_hook(lambda _, args: (states, *args[1:])),
            ):
                logits = self._module(**inputs).logits.float()
        else:
            logits = self._module(**inputs).logits.float()
        other_labels = [label for label in range(logits.shape[1]) if label != self._label]
        return logits[:, self._label] - logits[:, other_labels].logsumexp(1)

    def _get_frozen_states(self, pairs: Sequence[Pair]) -> list[torch.Tensor]:
        """Return the output of the frozen lower layers, from the cache where possible."""
        new_states = {}
        if uncached_pairs := [pair for pair in dict.fromkeys(pairs) if pair not in self._states]:
            with self._select_layers(slice(self._frozen_layer_count)):
                output = self._module.base_model(**self._pad_inputs(uncached_pairs)).last_hidden_state
            new_states = {
                pair: row[: self.count_tokens(pair)].clone()
                for pair, row in zip(uncached_pairs, output, strict=True)
            }
            if self._cached_bytes < self._max_cached_bytes:
                self._states |= new_states
                self._cached_bytes += sum(state.nbytes for state in new_states.values())
        return [new_states[pair] if pair in new_states else self._states[pair] for pair in pairs]

    @contextmanager
    def _select_layers(self, layer_range: slice) -> Iterator[None]:
        encoder = self._module.base_model.encoder
        layers = encoder.layer
        encoder.layer = layers[layer_range]
        try:
            yield
        finally:
            encoder.layer = layers

    def _encode_pair(self, pair: Pair) -> Any:
        if pair not in self._encodings:
            hypothesis, text = pair
            claim = self.settings.format_claim(hypothesis)
            self._encodings[pair] = self._tokenizer(
                text, claim, truncation=True, max_length=MAX_TRAINING_TOKENS
            )
        return self._encodings[pair]

    def _pad_inputs(self, pairs: Sequence[Pair]) -> Any:
        rows = [self._encode_pair(pair) for pair in pairs]
        return self._tokenizer.pad(rows, padding_side="right", return_tensors="pt").to(self._module.device)


def _trim_relative_positions(attention: Any, args: Any, kwargs: Any) -> tuple[Any, Any]:
    """Drop the relative positions beyond the batch's length. DeBERTa would project all 512 of them."""
    table = kwargs["rel_embeddings"]
    middle = len(table) // 2
    attention.pos_ebd_size = max_distance = min(args[0].shape[1], middle)
    return args, {**kwargs, "rel_embeddings": table[middle - max_distance : middle + max_distance]}
