"""The storage back end for uploads and model versions on the local disk."""

import os
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class DurableStorage(FileSystemStorage):
    """Calls fsync before a database row can refer to the file, and deletes the file of a failed save."""

    def _save(self, name: str, content: File[Any]) -> str:
        is_new = not self.exists(name)
        try:
            saved_name: str = super()._save(name, content)  # type: ignore[misc]
        except OSError:
            if is_new:
                self.delete(name)
            raise
        path = Path(self.path(saved_name))
        for target in (path, path.parent):
            descriptor = os.open(target, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return saved_name
