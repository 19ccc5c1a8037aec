"""The configuration, result and files of a run. This module does not import torch."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from inference.runtime import Model, ModelSet
from inference.training.gate import Metric

# The keys of `ModelVersion.recipe`, which the API exposes, where they differ from the field names.
STORED_KEYS = {"min_steps": "least_steps", "max_steps": "most_steps", "layer_fraction": "layer_share"}


@dataclass(frozen=True)
class Hyperparameters:
    learning_rate: float
    batch_size: int
    epochs: int
    # A small pool is repeated up to `min_steps`, and a large one is sampled down to `max_steps`.
    min_steps: int
    max_steps: int
    # The rank of the LoRA adapter. 0 tunes every weight without an adapter.
    rank: int
    # The fraction of the layers, from the top, that get the adapter.
    layer_fraction: float
    seed: int = 0
    # Rehearsal examples per example of the pool.
    rehearsal: float = 0

    def to_stored_dict(self) -> dict[str, float]:
        return {STORED_KEYS.get(name, name): value for name, value in asdict(self).items()}


DEFAULT_HYPERPARAMETERS = {
    "verifier": Hyperparameters(
        1e-3, 16, epochs=1, min_steps=8, max_steps=310, rank=16, layer_fraction=0.5, rehearsal=0.66
    ),
    "proposer": Hyperparameters(5e-4, 4, epochs=2, min_steps=8, max_steps=32, rank=16, layer_fraction=0.34),
    "generator": Hyperparameters(2e-4, 4, epochs=1, min_steps=8, max_steps=50, rank=16, layer_fraction=0.34),
    # Zhong et al. (2022).
    "pairwise": Hyperparameters(5e-5, 32, epochs=1, min_steps=250, max_steps=250, rank=0, layer_fraction=1),
}


def get_hyperparameters(
    role: str, steps: int | None = None, seed: int = 0, *, all_layers: bool = False
) -> Hyperparameters:
    """Return the defaults of `role` with the given overrides. `steps` fixes the number of steps."""
    hyperparameters = replace(DEFAULT_HYPERPARAMETERS[role], seed=seed)
    if all_layers:
        hyperparameters = replace(hyperparameters, layer_fraction=1)
    return replace(hyperparameters, min_steps=steps, max_steps=steps) if steps else hyperparameters


@dataclass(frozen=True)
class TrainingConfig:
    role: str
    # Every run starts from a base model, so that errors do not accumulate over versions.
    base: Model
    # The active models: the baseline, and those that the evaluation uses.
    active: ModelSet
    hyperparameters: Hyperparameters

    @property
    def baseline(self) -> Model:
        """The active model of `role`, against which the candidate is tested."""
        model: Model = getattr(self.active, self.role)
        return model

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> TrainingConfig:
        data = json.loads(content)
        active = ModelSet.from_dict(data["active"])
        return cls(data["role"], Model(**data["base"]), active, Hyperparameters(**data["hyperparameters"]))


@dataclass(frozen=True)
class TrainingResult:
    losses: list[float]
    # The weight of the tuned parameters in their linear interpolation with the base model's.
    interpolation_weight: float
    hardware: str
    metrics: list[Metric] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> TrainingResult:
        data = json.loads(content)
        return cls(**{**data, "metrics": [Metric(**metric) for metric in data["metrics"]]})


class Workspace:
    """The paths of one run's files. A run that is started again in `directory` resumes from them."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.config = directory / "config.json"
        self.snapshot = directory / "snapshot.json"
        self.checkpoint = directory / "checkpoint.safetensors"
        self.candidate = directory / "candidate"
        self.result = directory / "result.json"
