import psutil
import pytest
import torch
from safetensors.torch import save_file

from inference.progress import ignore_progress
from inference.training import verifier
from inference.training.classifier import Classifier
from inference.training.config import TrainingConfig
from inference.training.errors import (
    DISK_FULL_MESSAGE,
    OUT_OF_MEMORY_MESSAGE,
    TrainingError,
    format_known_error,
)
from inference.training.process import train_in_subprocess
from inference.training.snapshot import Snapshot
from support.training import VERIFIER, create_shallow_model, create_ticket_examples, create_workspace


class InterruptError(Exception):
    pass


@pytest.fixture
def make_workspace(tmp_path, shallow_verifier):
    return lambda name, steps=4, **overrides: create_workspace(
        tmp_path / name, "verifier", shallow_verifier, create_ticket_examples(), steps, **overrides
    )


def run_training(workspace, progress=ignore_progress):
    config, snapshot = (
        TrainingConfig.from_bytes(workspace.config.read_bytes()),
        workspace.snapshot.read_bytes(),
    )
    return verifier.train_verifier(config, Snapshot.from_bytes(snapshot), workspace, progress).losses


@pytest.fixture(scope="module")
def reference_losses(tmp_path_factory):
    """The losses of an uninterrupted run in one process."""
    model = create_shallow_model(VERIFIER, tmp_path_factory.getbasetemp())
    return run_training(
        create_workspace(tmp_path_factory.mktemp("reference"), "verifier", model, create_ticket_examples(), 4)
    )


def test_a_resumed_run_skips_completed_steps_and_has_the_same_losses(make_workspace, reference_losses):
    def stop_at_third_step(fraction, message):
        if "step 3" in message:
            raise InterruptError

    workspace, messages = make_workspace("run"), []
    with pytest.raises(InterruptError):
        run_training(workspace, stop_at_third_step)
    resumed = run_training(workspace, lambda fraction, message: messages.append(message))
    assert "Training, step 1 of 4" not in messages
    assert resumed == pytest.approx(reference_losses, rel=1e-3)


def test_micro_batches_shrink_to_fit_memory_with_the_same_losses(
    make_workspace, reference_losses, monkeypatch
):
    log_odds, oversized_batches = Classifier.compute_log_odds, []

    def simulate_small_memory(self, pairs):
        if len(pairs) > 5 and any(value.requires_grad for value in self._module.parameters()):
            oversized_batches.append(pairs)
            raise torch.OutOfMemoryError
        return log_odds(self, pairs)

    monkeypatch.setattr(Classifier, "compute_log_odds", simulate_small_memory)
    assert run_training(make_workspace("run")) == pytest.approx(reference_losses, rel=1e-2)
    assert oversized_batches


def test_a_nan_loss_fails_the_run(make_workspace):
    workspace = make_workspace("nan", learning_rate=1e30)
    with pytest.raises(TrainingError, match="is not finite at step 2"):
        run_training(workspace)
    assert not workspace.candidate.exists()


def test_the_libraries_own_errors_for_memory_and_disk_are_recognised(tmp_path):
    with pytest.raises(RuntimeError) as memory:
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(OSError) as disk, open("/dev/full", "wb", buffering=0) as full:  # noqa: PTH123
        full.write(b"x")
    with pytest.raises(Exception) as other:
        save_file({"x": torch.ones(1)}, tmp_path / "missing" / "file")
    assert [format_known_error(error.value) for error in (memory, disk, other)] == [
        OUT_OF_MEMORY_MESSAGE,
        DISK_FULL_MESSAGE,
        "",
    ]


def find_training_processes(workspace):
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if str(workspace.directory) in child.cmdline()]


def test_a_process_that_the_system_kills_fails_the_run_clearly(make_workspace):
    workspace = make_workspace("run")
    with pytest.raises(TrainingError, match="ran out of memory"):
        train_in_subprocess(
            workspace,
            lambda fraction, message: [child.kill() for child in find_training_processes(workspace)],
        )


def test_cancelling_ends_the_process(make_workspace):
    def cancel_run(fraction, message):
        assert find_training_processes(workspace)
        raise InterruptError

    workspace = make_workspace("run", steps=100_000)
    with pytest.raises(InterruptError):
        train_in_subprocess(workspace, cancel_run)
    assert not find_training_processes(workspace)


def test_two_processes_train_as_one_does(make_workspace, reference_losses, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_TRAINING_GPUS", "2")
    monkeypatch.setenv("DIFFERENTIA_DEVICE", "cpu")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("DIFFERENTIA_PRECISION", "float32")
    result = train_in_subprocess(make_workspace("two"), ignore_progress)
    assert result.hardware.startswith("2 × cpu")
    assert result.losses == pytest.approx(reference_losses, rel=1e-2)
