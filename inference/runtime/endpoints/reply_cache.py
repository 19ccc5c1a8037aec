"""An on-disk cache of endpoint replies, each encrypted with a key derived from its request.

A reply can quote users' texts, and erasing a data set cannot reach the cache of every worker. Requests are
not stored, so once the texts are erased, nothing is left from which to derive the keys of their replies.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from inference.paths import get_cache_directory
from inference.settings import EndpointSettings

MAX_BYTES = 500_000_000
NONCE_BYTES = 12
SECONDS_PER_DAY = 86_400


class CacheKey(NamedTuple):
    lookup: bytes
    secret: bytes


def derive_cache_key(*request_parts: object) -> CacheKey:
    digest = blake2b(json.dumps(request_parts, sort_keys=True).encode(), digest_size=48).digest()
    return CacheKey(digest[:16], digest[16:])


class ReplyCache:
    """Errors are suppressed: a full disk or a corrupt cache may cost requests, but not the result."""

    def __init__(self) -> None:
        self._retention_seconds = EndpointSettings.load().endpoint_cache_days * SECONDS_PER_DAY

    def read_replies(self, keys: Sequence[CacheKey]) -> dict[CacheKey, Any]:
        """Return the unexpired replies among `keys`, after evicting expired and excess entries."""
        replies = {}
        with suppress(sqlite3.Error, OSError), self._open_database() as database:
            self._evict_entries(database)
            for key in keys:
                for (value,) in database.execute("SELECT value FROM replies WHERE key = ?", (key.lookup,)):
                    with suppress(InvalidTag):
                        plaintext = AESGCM(key.secret).decrypt(value[:NONCE_BYTES], value[NONCE_BYTES:], None)
                        replies[key] = json.loads(plaintext)
        return replies

    def write_reply(self, key: CacheKey, reply: object) -> None:
        if not self._retention_seconds:
            return
        nonce = os.urandom(NONCE_BYTES)
        value = nonce + AESGCM(key.secret).encrypt(nonce, json.dumps(reply).encode(), None)
        with suppress(sqlite3.Error, OSError), self._open_database() as database:
            database.execute("REPLACE INTO replies VALUES (?, ?, ?)", (key.lookup, time.time(), value))

    def _evict_entries(self, database: sqlite3.Connection) -> None:
        database.execute("DELETE FROM replies WHERE created <= ?", (time.time() - self._retention_seconds,))
        size_query = (
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        if database.execute(size_query).fetchone()[0] > MAX_BYTES:
            database.execute("DELETE FROM replies WHERE created <= (SELECT avg(created) FROM replies)")

    @contextmanager
    def _open_database(self) -> Iterator[sqlite3.Connection]:
        get_cache_directory().mkdir(parents=True, exist_ok=True)
        with (
            closing(sqlite3.connect(get_cache_directory() / "replies.sqlite", timeout=30)) as database,
            database,
        ):
            database.executescript(
                "PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS replies (key BLOB UNIQUE, created REAL, value BLOB);"
                "CREATE INDEX IF NOT EXISTS replies_by_age ON replies (created);"
            )
            yield database
