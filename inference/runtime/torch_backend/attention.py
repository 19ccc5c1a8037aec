"""Attention with an arbitrary mask, for inputs whose shapes change from call to call."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

# cuDNN is excluded, because it compiles a kernel for every new shape.
ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# The fused CUDA kernel copies a mask whose rows are not a multiple of this length.
MASK_ALIGNMENT = 16


def get_aligned_length(length: int) -> int:
    return -(-length // MASK_ALIGNMENT) * MASK_ALIGNMENT


def to_additive_mask(is_visible: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return torch.zeros_like(is_visible, dtype=dtype).masked_fill_(~is_visible, -torch.inf)


def compute_attention(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor, scale: float
) -> torch.Tensor:
    with sdpa_kernel(ATTENTION_BACKENDS):
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
