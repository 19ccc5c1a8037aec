"""Loads a base model for tuning, interpolates tuned and base weights, and saves the result."""

import re
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from peft import LoraConfig, get_peft_model

from inference.runtime import get_model_directory
from inference.runtime.devices import get_device_name, has_bfloat16, select_device
from inference.runtime.torch_backend.pretrained import (
    load_config,
    load_torch_model,
    load_transformers_tokenizer,
)
from inference.training.config import Hyperparameters, TrainingConfig

LAYER_INDEX_PATTERN = re.compile(r"\.(\d+)\.")


def get_process_state() -> Any:
    """Return accelerate's state of this process: its index, and the number of processes."""
    return PartialState(cpu=select_device() == "cpu")


class TrainableModel:
    """A base model with a LoRA adapter, or with all weights trainable if the rank is 0."""

    def __init__(self, config: TrainingConfig, task: str) -> None:
        self.process_state = get_process_state()
        self.base_directory = get_model_directory(config.base)
        device = select_device()
        self.uses_bfloat16 = device != "mps" and has_bfloat16(device)
        # Trainable weights need float32 for their small updates. PEFT keeps an adapter in float32.
        dtype = "bfloat16" if self.uses_bfloat16 and config.hyperparameters.rank else "float32"
        # Evaluation mode disables dropout, so a resumed run equals an uninterrupted one.
        self.module = load_torch_model(self.base_directory, task, dtype, device).requires_grad_(True)
        self.tokenizer = load_transformers_tokenizer(self.base_directory)
        self.device = self.module.device
        self._peft_model: Any = None
        self.frozen_layer_count = 0
        if config.hyperparameters.rank:
            self._add_adapter(config.hyperparameters)
        self.weights = {
            name: weight for name, weight in self.module.named_parameters() if weight.requires_grad
        }
        # An adapter adds B·A, and B starts at zero, so interpolating B alone interpolates the merged weights.
        self._initial_weights = {
            name: weight.detach().clone() for name, weight in self.weights.items() if "lora_A" not in name
        }
        self._tuned_weights: dict[str, torch.Tensor] = {}

    @property
    def hardware(self) -> str:
        name = get_device_name(str(self.device))
        dtype = "bfloat16" if self.uses_bfloat16 else "float32"
        return f"{self.process_state.num_processes} × {name}, {dtype}"

    def enable_autocast(self) -> Any:
        """Return a context manager that computes in bfloat16 where the device supports it."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16)

    def interpolate_weights(self, tuned_fraction: float) -> None:
        """Interpolate from the base weights (`tuned_fraction` 0) to the tuned ones (1), after tuning."""
        self._tuned_weights = self._tuned_weights or {
            name: self.weights[name].detach().clone() for name in self._initial_weights
        }
        for name, initial in self._initial_weights.items():
            self.weights[name].data.copy_(initial.lerp(self._tuned_weights[name], tuned_fraction))

    def save(self, directory: Path) -> None:
        """Merge the adapter and write a standard model directory. The model cannot be trained afterwards."""
        module = self._peft_model.merge_and_unload() if self._peft_model else self.module
        module.to(load_config(self.base_directory).dtype or torch.float32).save_pretrained(directory)
        self.tokenizer.save_pretrained(directory)

    def _add_adapter(self, hyperparameters: Hyperparameters) -> None:
        layer_by_module = {
            name: int(match[1])
            for name, module in self.module.named_modules()
            if type(module).__name__ in ("Linear", "Conv1D") and (match := LAYER_INDEX_PATTERN.search(name))
        }
        layer_count = max(layer_by_module.values()) + 1
        self.frozen_layer_count = layer_count - max(round(layer_count * hyperparameters.layer_fraction), 1)
        targets = [name for name, layer in layer_by_module.items() if layer >= self.frozen_layer_count]
        torch.manual_seed(hyperparameters.seed)
        lora_config = LoraConfig(
            r=hyperparameters.rank, lora_alpha=2 * hyperparameters.rank, target_modules=targets
        )
        self._peft_model = get_peft_model(self.module, lora_config).eval()
        for name in targets:
            # Under autocast, PEFT's cast of the input to float32 would be undone by the next operation.
            self.module.get_submodule(name).cast_input_dtype_enabled = not self.uses_bfloat16
