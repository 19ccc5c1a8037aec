"""SQLite caches of model outputs. They store hashes and numbers, never a text."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from hashlib import blake2b

from inference.paths import get_cache_directory

# A full disk or a corrupt cache may cost time, but not the result.
_SUPPRESS_STORAGE_ERRORS = suppress(sqlite3.DatabaseError, OSError)


@dataclass(frozen=True)
class DiskCache[Value: (float, bytes)]:
    table_name: str
    max_row_count: int  # The oldest rows are evicted beyond this.

    def get_or_compute[Input](
        self, identity: str, inputs: Sequence[Input], compute: Callable[[list[Input]], Sequence[Value]]
    ) -> list[Value]:
        """Return a value for each input, calling `compute` once with those that are not cached.

        `identity` must contain everything else that the values depend on, such as the model.
        """
        keys = [blake2b(ascii((identity, item)).encode(), digest_size=16).digest() for item in inputs]
        values = self._read_values(keys)
        if missing := {key: item for key, item in zip(keys, inputs, strict=True) if key not in values}:
            computed = dict(zip(missing, compute(list(missing.values())), strict=True))
            self._write_values(computed)
            values |= computed
        return [values[key] for key in keys]

    def _read_values(self, keys: Sequence[bytes]) -> dict[bytes, Value]:
        values: dict[bytes, Value] = {}
        with _SUPPRESS_STORAGE_ERRORS, self._open_database() as database:
            for key in keys:
                values.update(database.execute(f"SELECT * FROM {self.table_name} WHERE key = ?", (key,)))
        return values

    def _write_values(self, values: Mapping[bytes, Value]) -> None:
        with _SUPPRESS_STORAGE_ERRORS, self._open_database() as database:
            database.executemany(f"INSERT OR IGNORE INTO {self.table_name} VALUES (?, ?)", values.items())
            newest_rowid = f"(SELECT max(rowid) FROM {self.table_name})"
            database.execute(
                f"DELETE FROM {self.table_name} WHERE rowid <= {newest_rowid} - ?", (self.max_row_count,)
            )

    @contextmanager
    def _open_database(self) -> Iterator[sqlite3.Connection]:
        get_cache_directory().mkdir(parents=True, exist_ok=True)
        with (
            closing(sqlite3.connect(get_cache_directory() / f"{self.table_name}.sqlite")) as database,
            database,
        ):
            database.execute("PRAGMA synchronous = OFF")
            database.execute(f"CREATE TABLE IF NOT EXISTS {self.table_name} (key BLOB UNIQUE, value)")
            database.execute("BEGIN")  # Without a transaction, each SELECT would lock the file again.
            yield database


SCORE_CACHE = DiskCache[float]("scores", 2_000_000)
VECTOR_CACHE = DiskCache[bytes]("vectors", 200_000)
