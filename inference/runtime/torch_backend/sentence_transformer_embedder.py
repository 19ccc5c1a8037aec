"""Runs embedders with other pooling modes, Dense layers or prompts through sentence-transformers."""

from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

from inference.runtime.arrays import Floats, to_floats
from inference.runtime.embedder import MAX_TEXT_TOKENS, Embedder, get_prompt
from inference.runtime.memory import run_with_halving
from inference.runtime.models import Model
from inference.runtime.tokenizer import load_tokenizer
from inference.runtime.torch_backend.pretrained import convert_load_errors

CPU_BATCH_SIZE = 16
GPU_BATCH_SIZE = 256


class SentenceTransformerEmbedder(Embedder):
    def __init__(self, model: Model, directory: Path, precision: str, device: str) -> None:
        self.model, self.precision, self.accelerated = model, precision, device != "cpu"
        self.tokenizer = load_tokenizer(directory)
        self._prompt = get_prompt(directory)
        with convert_load_errors(directory):
            self._sentence_transformer = SentenceTransformer(
                str(directory),
                device=device,
                local_files_only=True,
                trust_remote_code=False,
                model_kwargs={"dtype": precision, "use_safetensors": True},
            )
        self._sentence_transformer.max_seq_length = min(
            self._sentence_transformer.max_seq_length or MAX_TEXT_TOKENS, MAX_TEXT_TOKENS
        )
        self.dimension = self._encode_texts([""]).shape[1]

    @property
    def identity(self) -> str:
        return f"{super().identity} sentence-transformers"

    def _embed_batches(self, texts: Sequence[str]) -> Iterator[tuple[list[int], Floats]]:
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        for indices in batched(order, GPU_BATCH_SIZE if self.accelerated else CPU_BATCH_SIZE):
            batch = [self.tokenizer.escape_text(texts[index]) for index in indices]
            yield list(indices), np.concatenate(run_with_halving(self._encode_texts, batch))

    def _encode_texts(self, texts: Sequence[str]) -> Floats:
        vectors = self._sentence_transformer.encode(
            texts, prompt=self._prompt, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
        )
        return to_floats(vectors)
