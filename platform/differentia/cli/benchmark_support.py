"""The `--workers` option of the benchmarks that can run on the model workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Option

from inference.errors import InputError

if TYPE_CHECKING:
    from inference.runtime import ModelSet

WorkersOption = Annotated[
    bool, Option("--workers", help="Share the tasks between the running site's model workers.")
]


@contextmanager
def open_benchmark_models(tuned: bool, on_workers: bool) -> Iterator[ModelSet]:
    """Yield the promoted models if `tuned`, or else the base models.

    With `on_workers`, the database is open inside the block. Raises InputError if no model worker is live.
    """
    from inference.runtime import current_models, get_base_models

    if not on_workers:
        yield current_models() if tuned else get_base_models()
        return

    from differentia.stack.session import open_database

    with open_database():
        from annotation.registry.selectors import load_active_models
        from differentia.stack.liveness import count_live_processes

        if not count_live_processes()["models"]:
            raise InputError(
                "No worker serves the models queue. Start `differentia up`, or leave out --workers."
            )
        yield load_active_models() if tuned else get_base_models()
