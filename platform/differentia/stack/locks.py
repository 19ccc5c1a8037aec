"""File locks (flock). The kernel releases one when its holder exits, even on SIGKILL."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def hold_file_lock(path: Path, *, shared: bool = False) -> Iterator[IO[str]]:
    """Block until the lock is acquired. A child that inherits the file holds it until it exits."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield file


def try_file_lock(file: IO[str], *, shared: bool = False) -> bool:
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: Path) -> bool:
    """Return whether a process holds the exclusive lock on `path`."""
    if not path.exists():
        return False
    with path.open() as file:
        return not try_file_lock(file, shared=True)
