"""Sizes batches for a device's free memory, and recovers when a batch does not fit."""

import gc
import sys
from collections.abc import Callable, Sequence
from typing import Any

from inference.errors import InputError

# The rest is left for activations, logits and other processes.
BATCH_MEMORY_FRACTION = 0.5
# For devices that share the host's memory and do not report a limit.
SHARED_BATCH_BYTES = 2 * 2**30
# Padded tokens in one forward pass.
MAX_BATCH_TOKENS = {"cpu": 1024, "mps": 8192, "cuda": 65_536}
# An estimate of a forward pass's peak memory for each token and hidden unit, in units of the weights' type.
ACTIVATIONS_PER_UNIT = 64


def get_batch_bytes(device: Any) -> int:
    """Return the memory that one batch may use on a torch device."""
    import torch

    if device.type != "cuda":
        return SHARED_BATCH_BYTES
    cached_bytes = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(BATCH_MEMORY_FRACTION * (torch.cuda.mem_get_info(device)[0] + cached_bytes))


def get_batch_tokens(torch_model: Any) -> int:
    """Return the number of padded tokens for one forward pass, given the device and its free memory."""
    token_bytes = (
        ACTIVATIONS_PER_UNIT * torch_model.config.get_text_config().hidden_size * torch_model.dtype.itemsize
    )
    return int(
        min(get_batch_bytes(torch_model.device) // token_bytes, MAX_BATCH_TOKENS[torch_model.device.type])
    )


def run_with_halving[Item, Result](
    run_batch: Callable[[Sequence[Item]], Result], items: Sequence[Item]
) -> list[Result]:
    """Return `[run_batch(items)]`. If the device runs out of memory, return the results of each half."""
    import torch

    try:
        return [run_batch(items)]
    except torch.OutOfMemoryError as error:
        if len(items) == 1:
            raise InputError(
                "The GPU ran out of memory with a batch size of 1. "
                "Stop other programs that use it, or choose a smaller model or shorter texts."
            ) from error
    # The traceback references the failed batch's tensors, so the retry must follow the `except` block.
    middle = len(items) // 2
    return run_with_halving(run_batch, items[:middle]) + run_with_halving(run_batch, items[middle:])


def release_memory() -> None:
    """Collect unreferenced models, and return torch's cached CUDA memory to the driver."""
    torch = sys.modules.get("torch")
    if torch is not None:
        gc.collect()
        torch.cuda.empty_cache()
