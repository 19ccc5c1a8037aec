"""One run, from a snapshot to an evaluated candidate."""

from dataclasses import replace

from inference.progress import Progress, scale_progress
from inference.runtime import Model, unload_models
from inference.runtime.memory import release_memory
from inference.training.config import TrainingConfig, TrainingResult, Workspace
from inference.training.generator import evaluate_generator, train_generator
from inference.training.pairwise import evaluate_pairwise_verifier, train_pairwise_verifier
from inference.training.paraphrases import exclude_paraphrases
from inference.training.proposer import evaluate_proposer, train_proposer
from inference.training.snapshot import Snapshot
from inference.training.trainable_model import get_process_state
from inference.training.verifier import train_verifier
from inference.training.verifier_evaluation import evaluate_verifier

ROLE_FUNCTIONS = {
    "verifier": (train_verifier, evaluate_verifier),
    "proposer": (train_proposer, evaluate_proposer),
    "generator": (train_generator, evaluate_generator),
    "pairwise": (train_pairwise_verifier, evaluate_pairwise_verifier),
}
# Of the progress bar. The evaluation has the rest.
TUNING_FRACTION = 0.75


def train_candidate(workspace: Workspace, progress: Progress) -> None:
    """Write the candidate and the result of `workspace`, skipping the stages that are already complete."""
    config = TrainingConfig.from_bytes(workspace.config.read_bytes())
    snapshot = Snapshot.from_bytes(workspace.snapshot.read_bytes())
    snapshot = exclude_paraphrases(snapshot, config.active.embedder)
    train_model, evaluate_model = ROLE_FUNCTIONS[config.role]

    if not workspace.result.exists():
        progress(0, f"Loading {config.base.name}")
        result = train_model(config, snapshot, workspace, scale_progress(progress, 0, TUNING_FRACTION))
        if result is None:
            return  # Only the main process continues.
        _write_result(workspace, result)
        # Free the trained model before the evaluation loads two others.
        release_memory()

    result = TrainingResult.from_bytes(workspace.result.read_bytes())
    if not result.metrics and get_process_state().is_main_process:
        evaluation_progress = scale_progress(progress, TUNING_FRACTION, 1)
        metrics = evaluate_model(
            config,
            snapshot,
            Model(str(workspace.candidate)),
            lambda fraction, _: evaluation_progress(fraction, "Testing against the active model"),
        )
        unload_models()
        _write_result(workspace, replace(result, metrics=metrics))


def _write_result(workspace: Workspace, result: TrainingResult) -> None:
    partial_path = workspace.result.with_suffix(".partial")
    partial_path.write_bytes(result.to_bytes())
    partial_path.replace(workspace.result)
