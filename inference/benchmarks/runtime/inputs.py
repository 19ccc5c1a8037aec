"""The benchmark's texts, which come from the shipped fixtures, and its models with random weights."""

import random
import shutil
from pathlib import Path

import torch

from inference.runtime import Model
from inference.runtime.architectures import get_task
from inference.runtime.model_files import get_config_directory, read_json_object
from inference.runtime.torch_backend.pretrained import get_auto_class, load_config
from inference.training.examples import load_general_tasks


def create_texts(count: int) -> list[str]:
    """Return `count` texts of one to six sentences."""
    sentences = [text for task in load_general_tasks() for text in task.positives + task.negatives]
    rng = random.Random(0)
    return [f"{index}. {' '.join(rng.sample(sentences, 1 + index % 6))}" for index in range(count)]


def create_random_model(model: Model, output_directory: Path, device: str) -> Model:
    """Write `model`'s configuration and tokenizer with random weights. Its own weights are not needed."""
    source = get_config_directory(model)
    shutil.copytree(source, output_directory, ignore=shutil.ignore_patterns("*.safetensors*", "*.bin"))
    config = load_config(source)
    auto_class = get_auto_class(config, get_task(read_json_object(source / "config.json")))
    torch.manual_seed(0)
    with torch.device(device):
        auto_class.from_config(config, dtype=torch.bfloat16).save_pretrained(output_directory)
    return Model(str(output_directory))
