"""Runs a workspace in a subprocess, so that running out of memory does not kill the caller."""

import json
import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass, field
from typing import Any

from inference.errors import EndpointOutageError
from inference.progress import Progress
from inference.runtime import unload_models
from inference.runtime.devices import select_device
from inference.runtime.endpoints.usage import Usage, get_current_usage
from inference.settings import TrainingSettings
from inference.training.config import TrainingResult, Workspace
from inference.training.errors import OUT_OF_MEMORY_MESSAGE, TrainingError

# Distinguishes the child's JSON reports from its libraries' output.
REPORT_PREFIX = "\x1ereport "


@dataclass
class _ChildState:
    usage: Usage
    fraction: float = 0.0
    message: str = "Starting"
    error: str = ""
    # The arguments of the child's EndpointOutageError.
    outage: dict[str, Any] | None = None
    output: deque[str] = field(default_factory=lambda: deque(maxlen=12))

    def read_lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            output, _, report = line.partition(REPORT_PREFIX)
            if report:
                fields = json.loads(report)
                # With several GPUs each process reports, and the first one makes the most requests.
                for name, count in fields.pop("usage", {}).items():
                    setattr(self.usage, name, max(count, getattr(self.usage, name)))
                vars(self).update(fields)
            else:
                self.output.append(output)


def train_in_subprocess(workspace: Workspace, progress: Progress) -> TrainingResult:
    """Run `train_candidate` and return its result. Raise TrainingError or EndpointOutageError on failure.

    `progress` is called about twice a second. If it raises, the subprocess is stopped.
    """
    state = _ChildState(get_current_usage() or Usage())
    if select_device() != "cpu":
        # A worker that also serves comparisons holds GPU memory that the child needs.
        unload_models()
    # The child continues the job's count of endpoint usage.
    child_arguments = [str(workspace.directory), json.dumps(asdict(state.usage))]
    with (
        subprocess.Popen(
            [
                sys.executable,
                "-P",
                *_build_launcher_arguments(),
                "-m",
                "inference.training.child",
                *child_arguments,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
            # Spin-waiting OpenMP threads triple the CPU time of training beside other work.
            env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ},
        ) as child,
        ThreadPoolExecutor(1) as executor,
    ):
        assert child.stdin and child.stdout
        reader = executor.submit(state.read_lines, child.stdout)
        try:
            while not wait([reader], timeout=0.5).done:
                progress(state.fraction, state.message)
            reader.result()
            child.wait()
        finally:
            # The child exits when this pipe closes, which also happens if this process is killed.
            child.stdin.close()
    if state.outage:
        raise EndpointOutageError(**state.outage)
    if state.error:
        raise TrainingError(state.error)
    if child.returncode == -signal.SIGKILL:
        raise TrainingError(f"The system killed the training process. {OUT_OF_MEMORY_MESSAGE}")
    if child.returncode:
        raise TrainingError(f"Training ended with status {child.returncode}:\n{''.join(state.output)}")
    return TrainingResult.from_bytes(workspace.result.read_bytes())


def _build_launcher_arguments() -> list[str]:
    gpu_count = TrainingSettings.load().training_gpus
    if gpu_count == 1:
        return []
    return [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        f"--nproc-per-node={gpu_count}",
    ]
