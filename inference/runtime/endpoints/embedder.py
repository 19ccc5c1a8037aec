"""An embedder behind an endpoint's `/embeddings`."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from inference.progress import Progress, ignore_progress
from inference.runtime.embedder import Embedder
from inference.runtime.endpoints.batch import send_batch
from inference.runtime.endpoints.server_info import fetch_server_info
from inference.runtime.endpoints.transport import Json, Transport
from inference.runtime.models import Model

# The default limit of Text Embeddings Inference, which is the lowest among the common servers.
BATCH_SIZE = 32
# About 256 tokens of English, as for local embedders. Servers reject input beyond the model's context.
MAX_TEXT_BYTES = 1000


class EndpointEmbedder(Embedder):
    accelerated = False

    def __init__(self, model: Model, transport: Transport | None = None) -> None:
        self.model = model
        self._transport = transport or Transport(model.endpoint or "")
        # Part of `identity`: two servers can serve different weights under one name.
        self.precision = f"endpoint {fetch_server_info(self._transport, model.name).fingerprint}"

    def embed_texts(self, texts: Sequence[str], progress: Progress = ignore_progress) -> NDArray[np.float32]:
        """Return a unit vector for each text, computed from its first `MAX_TEXT_BYTES`."""
        # OpenAI rejects an empty string.
        inputs = [
            text.encode(errors="replace")[:MAX_TEXT_BYTES].decode(errors="ignore").strip() or "."
            for text in texts
        ]
        # Without texts, one request gives the width of the empty result.
        row_by_input = {text: row for row, text in enumerate(dict.fromkeys(inputs or ["."]))}
        batches = send_batch(
            [{"input": list(batch)} for batch in batched(row_by_input, BATCH_SIZE)],
            self.fetch_vectors,
            fingerprint=self.precision,
            is_cacheable=bool,
            progress=progress,
            message="Reading texts",
        )
        values = np.concatenate([np.frombuffer(b64decode(batch), np.float32) for batch in batches])
        vectors = values.reshape(len(row_by_input), -1)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors[[row_by_input[text] for text in inputs]]

    def fetch_vectors(self, request: Json) -> str:
        """Return float32 vectors in base64, which takes a sixth of the memory of Python floats."""
        response = self._transport.post("embeddings", request | {"model": self.model.name})
        try:
            # Gemini omits the index of the first item.
            items = sorted(response["data"], key=lambda item: item.get("index") or 0)
            vectors = np.array([item["embedding"] for item in items], dtype=np.float32)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise self._transport.create_format_error() from error
        if vectors.ndim != 2 or len(vectors) != len(request["input"]) or not np.isfinite(vectors).all():
            raise self._transport.create_format_error()
        return b64encode(vectors.tobytes()).decode()
