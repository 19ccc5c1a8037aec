"""The training loop of every role. It is data-parallel over devices, and resumes from a checkpoint."""

import json
import math
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import reduce
from safetensors import safe_open
from safetensors.torch import save_file
from torch.nn.attention import sdpa_kernel

from inference.progress import Progress
from inference.runtime.arrays import batch_by_length
from inference.runtime.torch_backend.attention import ATTENTION_BACKENDS
from inference.training.config import Hyperparameters
from inference.training.errors import TrainingError
from inference.training.trainable_model import TrainableModel

CHECKPOINT_SECONDS = 30
WARMUP_FRACTION = 0.06
# Padded tokens per micro-batch. More do not speed up a CPU. The size is halved whenever memory runs out.
CPU_MICRO_BATCH_TOKENS = 1024
GPU_MICRO_BATCH_TOKENS = 32_768


def plan_steps[Item](
    draw_epoch: Callable[[random.Random], list[Item]],
    count_tokens: Callable[[Item], int],
    hyperparameters: Hyperparameters,
) -> list[list[Item]]:
    """Return the batch of every step. Raise TrainingError if an epoch is empty.

    `draw_epoch` returns one epoch's items. Those at the end are dropped if they exceed `max_steps`.
    """
    rng = random.Random(hyperparameters.seed)
    batch_size = hyperparameters.batch_size
    steps: list[list[Item]] = []
    epoch_count = 0
    while epoch_count < hyperparameters.epochs or len(steps) < hyperparameters.min_steps:
        items = draw_epoch(rng)[: max(hyperparameters.max_steps // hyperparameters.epochs, 1) * batch_size]
        if not items:
            raise TrainingError("The snapshot holds nothing that this model can be trained on.")
        # Length bucketing minimizes padding.
        items.sort(key=lambda item: count_tokens(item) * rng.uniform(0.9, 1.1))
        batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
        steps += rng.sample(batches, len(batches))
        epoch_count += 1
    return steps[: hyperparameters.max_steps]


def run_training_loop[Item](
    model: TrainableModel,
    steps: Sequence[Sequence[Item]],
    count_tokens: Callable[[Item], int],
    compute_loss: Callable[[Sequence[Item]], torch.Tensor],
    hyperparameters: Hyperparameters,
    checkpoint: Path,
    progress: Progress,
) -> list[float]:
    """Run the `steps` that follow `checkpoint`, freeze the weights, and return every step's loss.

    `compute_loss` returns the sum over its items. Raise TrainingError if the loss is not finite.
    """
    weights = list(model.weights.values())
    optimizer = torch.optim.AdamW(weights, weight_decay=0, fused=True)
    losses = _restore_checkpoint(checkpoint, model, optimizer) if checkpoint.exists() else []
    micro_batch_tokens = CPU_MICRO_BATCH_TOKENS if model.device.type == "cpu" else GPU_MICRO_BATCH_TOKENS
    rank, process_count = model.process_state.process_index, model.process_state.num_processes
    saved_at = -math.inf

    for step in range(len(losses), len(steps)):
        progress(step / len(steps), f"Training, step {step + 1} of {len(steps)}")
        batch = steps[step]
        loss, micro_batch_tokens = _compute_gradients(
            model, batch[rank::process_count], count_tokens, compute_loss, micro_batch_tokens
        )
        # DistributedDataParallel would require the same number of micro-batches on every device.
        loss = reduce(loss, "sum") / len(batch)
        for weight in weights:
            gradient = torch.zeros_like(weight) if weight.grad is None else weight.grad
            weight.grad = reduce(gradient, "sum") if process_count > 1 else gradient
        torch._foreach_div_([weight.grad for weight in weights], len(batch))
        gradient_norm = torch.nn.utils.clip_grad_norm_(weights, 1.0)
        if not (loss + gradient_norm).isfinite():
            raise TrainingError(
                f"The loss is not finite at step {step + 1}. "
                "Check that the base model's files are intact, or lower the learning rate."
            )
        rate_factor = _compute_rate_factor(step, len(steps))
        optimizer.param_groups[0]["lr"] = hyperparameters.learning_rate * rate_factor
        optimizer.step()
        losses.append(loss.item())
        if rank == 0 and (time.monotonic() - saved_at > CHECKPOINT_SECONDS or len(losses) == len(steps)):
            _save_checkpoint(checkpoint, model, optimizer, losses)
            saved_at = time.monotonic()
    model.module.requires_grad_(False).zero_grad()
    return losses


def _compute_rate_factor(step: int, step_count: int) -> float:
    """Return the learning rate's multiplier: a linear warmup, then a linear decay."""
    return min((step + 1) / max(step_count * WARMUP_FRACTION, 2), (step_count - step) / step_count)


def _compute_gradients[Item](
    model: TrainableModel,
    items: Sequence[Item],
    count_tokens: Callable[[Item], int],
    compute_loss: Callable[[Sequence[Item]], torch.Tensor],
    micro_batch_tokens: int,
) -> tuple[torch.Tensor, int]:
    """Accumulate the gradients of `items`. Return their loss and the micro-batch size that fit in memory."""
    lengths = [count_tokens(item) for item in items]
    while True:
        for weight in model.weights.values():
            weight.grad = None
        total_loss = torch.zeros((), device=model.device)
        try:
            for indices in batch_by_length(lengths, micro_batch_tokens):
                with model.enable_autocast(), sdpa_kernel(ATTENTION_BACKENDS):
                    loss = compute_loss([items[index] for index in indices])
                loss.backward()
                total_loss += loss.detach()
        except torch.OutOfMemoryError:
            if micro_batch_tokens <= min(lengths):
                raise
            micro_batch_tokens //= 2
        else:
            return total_loss, micro_batch_tokens


def _save_checkpoint(path: Path, model: TrainableModel, optimizer: Any, losses: list[float]) -> None:
    tensors = {}
    for name, weight in model.weights.items():
        tensors[name] = weight.detach()
        tensors |= {f"{name}/{key}": state for key, state in optimizer.state[weight].items()}
    partial_path = path.with_suffix(".partial")
    save_file(tensors, partial_path, metadata={"losses": json.dumps(losses)})
    partial_path.replace(path)


def _restore_checkpoint(path: Path, model: TrainableModel, optimizer: Any) -> list[float]:
    with safe_open(path, "pt", device=str(model.device)) as file:
        for name, weight in model.weights.items():
            weight.data.copy_(file.get_tensor(name))
            optimizer.state[weight] = {
                key: file.get_tensor(f"{name}/{key}").clone() for key in ("step", "exp_avg", "exp_avg_sq")
            }
        return list(json.loads(file.metadata()["losses"]))
