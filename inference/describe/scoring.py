"""Provides the vectors and verifier scores of one run, computing each at most once.

The disk cache keys a score by a hash of the verifier's identity, the hypothesis and the text. Embeddings
of users' texts are never stored.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inference.describe.exact import parse_rule
from inference.progress import Progress, ignore_progress
from inference.runtime import (
    LanguageModel,
    ModelSet,
    Verifier,
    load_embedder,
    load_language_model,
    load_verifier,
)
from inference.runtime.cache import SCORE_CACHE
from inference.text import replace_invalid_characters, split_sentences, strip_subject

type Array = NDArray[np.float64]
type Vectors = NDArray[np.float32]

# The verifier reads a text of up to this many characters in full, and this much of a longer one.
MAX_JUDGED_CHARACTERS = 4000
# The search reads this much of a text.
EXCERPT_CHARACTERS = 360
PASSAGE_CHARACTERS = 180
MAX_PASSAGES = 128


@dataclass
class Scorer:
    """The models of one run. Each is loaded at its first use."""

    models: ModelSet
    _: KW_ONLY
    use_disk_cache: bool = True  # for scores and the pool's vectors
    use_reference_backend: bool = False  # unoptimised transformers, the baseline for speed
    pass_count: int = 0
    used_models: dict[str, str] = field(default_factory=dict)
    _vectors: dict[str, Vectors] = field(default_factory=dict)
    # Keyed by (hypothesis, text, whether it was packed).
    _scores: dict[tuple[str, str, bool], float] = field(default_factory=dict)

    def copy_with_models(self, models: ModelSet) -> Scorer:
        return Scorer(
            models, use_disk_cache=self.use_disk_cache, use_reference_backend=self.use_reference_backend
        )

    def load_proposer(self, progress: Progress = ignore_progress) -> LanguageModel:
        model = load_language_model(self.models.proposer, plain=self.use_reference_backend, progress=progress)
        self.used_models["proposer"] = str(model.model)
        return model

    def load_verifier(self, progress: Progress = ignore_progress) -> Verifier:
        verifier = load_verifier(self.models.verifier, plain=self.use_reference_backend, progress=progress)
        self.used_models["verifier"] = str(verifier.model)
        return verifier

    def add_vectors(self, texts: Sequence[str], vectors: ArrayLike) -> None:
        self._vectors.update(zip(texts, np.asarray(vectors, dtype=np.float32), strict=True))

    def embed_phrases(
        self, phrases: Sequence[str], progress: Progress = ignore_progress, *, persist: bool = False
    ) -> Vectors:
        """Return a unit vector for each phrase. Never set `persist` for users' texts."""
        if missing := [phrase for phrase in dict.fromkeys(phrases) if phrase not in self._vectors]:
            embedder = load_embedder(
                self.models.embedder, plain=self.use_reference_backend, progress=progress
            )
            self.used_models["embedder"] = str(embedder.model)
            embed = embedder.embed_cached if persist and self.use_disk_cache else embedder.embed_texts
            self.add_vectors(missing, embed(missing, progress))
        return np.array([self._vectors[phrase] for phrase in phrases])

    def embed_texts(self, texts: Sequence[str], progress: Progress = ignore_progress) -> Vectors:
        """Return a unit vector for each text: for a long one, the mean over its passages."""
        passages = [[text] if text in self._vectors else split_passages(text) for text in texts]
        vectors = self.embed_phrases([passage for group in passages for passage in group], progress)
        sums = np.add.reduceat(vectors, np.cumsum([0, *map(len, passages[:-1])]))
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def extract_excerpt(self, text: str, direction: Vectors, size: int = EXCERPT_CHARACTERS) -> str:
        """Return at most about `size` characters: the passages furthest along `direction`, in text order."""
        if len(text) <= size:
            return text
        passages = split_passages(text)
        selected: list[int] = []
        for index in np.argsort(-self.embed_phrases(passages) @ direction, kind="stable"):
            size -= len(passages[index]) + 1
            if selected and size < 0:
                break
            selected.append(index)
        return " ".join(passages[index] for index in sorted(selected))

    def score_texts(
        self,
        hypotheses: Sequence[str],
        texts: Sequence[str],
        progress: Progress = ignore_progress,
        *,
        packed: bool = False,
    ) -> Array:
        """Return the probability that each hypothesis (a row) holds for each text (a column).

        `packed` reads a text once for all hypotheses. That estimate is for searching, never for testing.
        """
        scores = np.empty((len(hypotheses), len(texts)))
        judged = {}
        for index, hypothesis in enumerate(hypotheses):
            if rule := parse_rule(hypothesis):
                scores[index] = [rule(text) for text in texts]
            else:
                judged[index] = [(hypothesis, text, packed) for text in texts]
        keys = dict.fromkeys(key for row in judged.values() for key in row)
        if missing := [key for key in keys if key not in self._scores]:
            pairs = [(strip_subject(claim), self._get_judged_text(claim, text)) for claim, text, _ in missing]
            self._scores.update(zip(missing, self._run_verifier(pairs, packed, progress), strict=True))
        for index, row in judged.items():
            scores[index] = [self._scores[key] for key in row]
        return scores

    def _get_judged_text(self, hypothesis: str, text: str) -> str:
        text = replace_invalid_characters(text)
        if len(text) <= MAX_JUDGED_CHARACTERS:
            return text
        return self.extract_excerpt(text, self.embed_phrases([hypothesis])[0], MAX_JUDGED_CHARACTERS)

    def _run_verifier(self, pairs: list[tuple[str, str]], packed: bool, progress: Progress) -> Array:
        verifier = self.load_verifier(progress)

        def compute_logits(uncached: list[tuple[str, str]]) -> list[float]:
            self.pass_count += len(uncached)
            return list(verifier.compute_logits(uncached, progress, packed=packed).tolist())

        identity = f"{verifier.identity} packed" if packed else verifier.identity
        logits = (
            SCORE_CACHE.get_or_compute(identity, pairs, compute_logits)
            if self.use_disk_cache
            else compute_logits(pairs)
        )
        return verifier.settings.calibrate_logits(np.array(logits))


@lru_cache(maxsize=1024)
def split_passages(text: str) -> list[str]:
    """Split a text into runs of whole sentences. At most `MAX_PASSAGES` are kept, evenly spaced."""
    text = replace_invalid_characters(text)
    if len(text) <= EXCERPT_CHARACTERS:
        return [text]
    passages = [""]
    for sentence in split_sentences(text):
        for piece in textwrap.wrap(sentence, PASSAGE_CHARACTERS):
            if len(passages[-1]) + len(piece) > PASSAGE_CHARACTERS:
                passages.append("")
            passages[-1] = f"{passages[-1]} {piece}".lstrip()
    indices = np.linspace(0, len(passages) - 1, min(len(passages), MAX_PASSAGES)).round().astype(int)
    return [passages[index] for index in indices]
