from contextlib import ExitStack

import pytest

from inference.runtime.endpoints import reply_cache
from support.endpoints import run_endpoint


@pytest.fixture(autouse=True)
def reply_cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(reply_cache, "get_cache_directory", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def start_endpoint():
    with ExitStack() as stack:
        yield lambda handle_chat=None: stack.enter_context(run_endpoint(handle_chat))
