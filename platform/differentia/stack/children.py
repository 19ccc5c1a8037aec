"""The child processes that `up` supervises and restarts."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from inference.errors import InputError

logger = logging.getLogger(__name__)

SHUTDOWN_TIMEOUT_SECONDS = 5
MAX_RESTART_DELAY_SECONDS = 30


@dataclass
class ChildProcess:
    """A program that `start` runs in a process group of its own."""

    name: str
    start: Callable[[], subprocess.Popen[bytes]]
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    restart_delay: float = 0

    def ensure_running(self) -> None:
        if self.process is not None and self.process.poll() is not None:
            logger.warning("%s ended with status %s. Starting it again.", self.name, self.process.returncode)
            self.kill_group()
            # Exponential backoff, so that a crash loop does not starve the other processes.
            is_crash_loop = time.monotonic() - self.started_at < MAX_RESTART_DELAY_SECONDS
            self.restart_delay = (
                min(2 * self.restart_delay + 1, MAX_RESTART_DELAY_SECONDS) if is_crash_loop else 0
            )
        if self.process is None and time.monotonic() >= self.started_at + self.restart_delay:
            self._start_process()

    def kill_group(self) -> None:
        """Kill the process group, because the workers of a dead web server would keep its port."""
        if self.process is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.process = None

    def _start_process(self) -> None:
        self.started_at = time.monotonic()
        try:
            self.process = self.start()
        except (InputError, OSError) as error:
            # A port in use or a full disk must not stop the other processes.
            logger.error("%s did not start, and will be tried again. %s", self.name, error)
            self.restart_delay = MAX_RESTART_DELAY_SECONDS


def create_service_process(
    name: str, arguments: list[str], env: dict[str, str], pass_fds: Sequence[int] = ()
) -> ChildProcess:
    """Return an unstarted child that runs `differentia service ARGUMENTS`."""

    def start_process() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*_get_program_command(), "service", *arguments],
            env=env | {"DIFFERENTIA_SUPERVISED": "1"},
            stdin=subprocess.PIPE,
            pass_fds=pass_fds,
            process_group=0,
        )

    return ChildProcess(name, start_process)


def _get_program_command() -> list[str]:
    """Return the command that started this process, so that `manage.py` runs its own checkout."""
    return [sys.executable, *sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]]


def stop_processes(children: Sequence[ChildProcess]) -> None:
    """Send SIGTERM, and SIGKILL after the timeout. An interrupted job resumes from its checkpoint."""
    processes = [child.process for child in children if child.process]
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - time.monotonic(), 0))
    for child in children:
        child.kill_group()


def exit_with_supervisor() -> None:
    """Kill this process group at EOF on standard input, a pipe from `up` that closes even on SIGKILL."""

    def wait_for_supervisor_exit() -> None:
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=wait_for_supervisor_exit, name="supervisor-monitor", daemon=True).start()
