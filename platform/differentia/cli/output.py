"""Results go to standard output and all else to standard error, so that commands can be piped."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from inference.progress import Progress


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


@contextmanager
def show_progress_bar() -> Iterator[Progress]:
    """Yield a progress callback that draws a bar if standard error is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda fraction, message: bar.update(task, completed=fraction, description=message)
