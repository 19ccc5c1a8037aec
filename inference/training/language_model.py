"""Tunes a language model on prompts and answers, as the proposer, generator or pairwise verifier."""

import random
from collections.abc import Callable, Sequence

import torch
from torch.nn.utils.rnn import pad_sequence

from inference.progress import Progress
from inference.runtime import Prompt, get_model_directory
from inference.runtime.tokenizer import load_tokenizer
from inference.runtime.torch_backend.pretrained import load_config
from inference.training.config import TrainingConfig, TrainingResult, Workspace
from inference.training.loop import plan_steps, run_training_loop
from inference.training.trainable_model import TrainableModel

# A prompt and its target answer, as text and as token ids.
type TextPair = tuple[Prompt, str]
type TokenPair = tuple[list[int], list[int]]

IGNORE_INDEX = -100


def train_language_model(
    config: TrainingConfig,
    draw_epoch: Callable[[random.Random], list[TextPair]],
    workspace: Workspace,
    progress: Progress,
    *,
    interpolation_weight: float = 1.0,
    append_eos: bool = False,
) -> TrainingResult | None:
    """Write the tuned model to `workspace.candidate`. Return None in all but the main process.

    With `append_eos`, each answer ends with the end-of-sequence token.
    """
    directory = get_model_directory(config.base, progress)
    tokenizer = load_tokenizer(directory)
    eos_token = tokenizer.get_special_token("eos_token")
    suffix = [eos_token] if append_eos and eos_token is not None else []
    max_item_count = config.hyperparameters.max_steps * config.hyperparameters.batch_size

    def draw_encoded_epoch(rng: random.Random) -> list[TokenPair]:
        return [
            (tokenizer.encode_prompt(prompt), tokenizer.encode(answer) + suffix)
            for prompt, answer in draw_epoch(rng)[:max_item_count]
        ]

    steps = plan_steps(draw_encoded_epoch, _count_tokens, config.hyperparameters)
    is_seq2seq = load_config(directory).is_encoder_decoder
    model = TrainableModel(config, "seq2seq" if is_seq2seq else "causal")
    compute_logits = _compute_seq2seq_logits if is_seq2seq else _compute_causal_logits

    def compute_loss(items: Sequence[TokenPair]) -> torch.Tensor:
        logits, labels = compute_logits(model, items)
        losses = torch.nn.functional.cross_entropy(logits.float().transpose(1, 2), labels, reduction="none")
        return (losses.sum(1) / (labels != IGNORE_INDEX).sum(1)).sum()

    losses = run_training_loop(
        model, steps, _count_tokens, compute_loss, config.hyperparameters, workspace.checkpoint, progress
    )
    if not model.process_state.is_main_process:
        return None
    progress(1, "Saving")
    model.interpolate_weights(interpolation_weight)
    model.save(workspace.candidate)
    return TrainingResult(losses, interpolation_weight, model.hardware)


def _count_tokens(item: TokenPair) -> int:
    return len(item[0]) + len(item[1])


def _compute_causal_logits(
    model: TrainableModel, items: Sequence[TokenPair]
) -> tuple[torch.Tensor, torch.Tensor]:
    # Padding on the right needs no mask, since attention is causal.
    inputs = _pad_rows(model, [(prompt + answer)[:-1] for prompt, answer in items], 0)
    labels = _pad_rows(
        model, [[IGNORE_INDEX] * (len(prompt) - 1) + answer for prompt, answer in items], IGNORE_INDEX
    )
    # Logits over the vocabulary are expensive, and the loss needs only those of the answers.
    logit_count = inputs.shape[1] - min(len(prompt) for prompt, _ in items) + 1
    logits = model.module(input_ids=inputs, use_cache=False, logits_to_keep=logit_count).logits
    return logits[:, -logit_count:], labels[:, -logit_count:]


def _compute_seq2seq_logits(
    model: TrainableModel, items: Sequence[TokenPair]
) -> tuple[torch.Tensor, torch.Tensor]:
    labels = _pad_rows(model, [answer for _, answer in items], IGNORE_INDEX)
    output = model.module(
        input_ids=_pad_rows(model, [prompt for prompt, _ in items], 0),
        attention_mask=_pad_rows(model, [[1] * len(prompt) for prompt, _ in items], 0),
        labels=labels,
    )
    return output.logits, labels


def _pad_rows(model: TrainableModel, rows: Sequence[list[int]], padding_value: int) -> torch.Tensor:
    tensors = [torch.tensor(row) for row in rows]
    return pad_sequence(tensors, batch_first=True, padding_value=padding_value).to(model.device)
