"""Loads a model's weights, configuration and tokenizer with transformers. Remote code is never run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from inference.errors import InputError
from inference.runtime.model_files import compute_fingerprint

AUTO_CLASSES = {
    "causal": "AutoModelForCausalLM",
    "seq2seq": "AutoModelForSeq2SeqLM",
    "classifier": "AutoModelForSequenceClassification",
    "encoder": "AutoModel",
    "masked": "AutoModelForMaskedLM",
}


def load_torch_model(directory: Path, task: str, dtype: str, device: str = "cpu") -> Any:
    """Return the model in evaluation mode, without gradients. `task` is a key of AUTO_CLASSES."""
    transformers.logging.disable_progress_bar()
    auto_class = get_auto_class(load_config(directory), task)
    with convert_load_errors(directory):
        # By default, transformers downloads kernels from the Hub and runs them.
        torch_model = auto_class.from_pretrained(
            directory, dtype=dtype, use_safetensors=True, trust_remote_code=False, use_kernels=False
        )
        return torch_model.to(device).eval().requires_grad_(False)


def get_auto_class(config: Any, task: str) -> Any:
    # Some multimodal models, such as Mistral 3, have no text-only class. They also accept text alone.
    if task == "causal" and type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForImageTextToText
    return getattr(transformers, AUTO_CLASSES[task])


def load_config(directory: Path) -> Any:
    with convert_load_errors(directory):
        return transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)


def load_transformers_tokenizer(directory: Path) -> Any:
    """Return the model's tokenizer. Callers share the instance, since DeBERTa's takes a second to load."""
    return _load_tokenizer(directory, compute_fingerprint(directory))


@lru_cache(maxsize=2)
def _load_tokenizer(directory: Path, fingerprint: str) -> Any:
    with convert_load_errors(directory):
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
    # Without its files, transformers makes a tokenizer that knows only its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 2:
        raise InputError(f"The model in {directory} has no tokenizer files.")
    return tokenizer


@contextmanager
def convert_load_errors(directory: Path) -> Iterator[None]:
    """Convert the errors of a model that is invalid or too large to InputError."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"The model in {directory} does not fit in the GPU's free memory. "
            "`differentia doctor` recommends models that fit."
        ) from error
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"Could not load the model in {directory}: {reason}") from error
