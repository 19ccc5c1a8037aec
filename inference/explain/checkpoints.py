"""Stores finished batches on disk, so that an interrupted command resumes."""

import hashlib
import json
import shutil
from collections.abc import Callable
from typing import Any

from inference.paths import get_data_directory


class CheckpointStore:
    def __init__(self, *inputs: object) -> None:
        """`inputs` is everything that the results depend on. Its hash names the directory."""
        self._directory = (
            get_data_directory() / "unfinished" / hashlib.sha256(ascii(inputs).encode()).hexdigest()[:24]
        )

    @property
    def has_checkpoints(self) -> bool:
        return self._directory.exists()

    def get_or_compute(self, name: str, compute: Callable[[], Any]) -> Any:
        """Return the JSON value stored under `name`, after storing `compute()` if there is none."""
        path = self._directory / f"{name}.json"
        if not path.exists():
            result = json.dumps(compute())
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.with_suffix(".part").write_text(result, encoding="utf-8")
            path.with_suffix(".part").replace(path)
        return json.loads(path.read_bytes())

    def delete(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)
