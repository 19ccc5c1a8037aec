"""Embeddings and n-gram features of the discovery rows, and a classifier that separates their groups."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import lemminflect
import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from inference.describe.rows import Mask, Rows
from inference.describe.scoring import Array, Scorer, Vectors
from inference.describe.surface import format_phrase_rule, format_word_rule
from inference.metrics import compute_classification_accuracy
from inference.progress import Progress
from inference.text import find_symbols, get_lemma, tokenize_words

FOLD_COUNT = 4
MAX_WORD_FORMS = 4
MIN_PHRASE_F1 = 0.5
MAX_TERM_COUNT = 4000
LEXICAL_WEIGHT = 0.7  # of the TF-IDF vector, beside the unit embedding


@dataclass(frozen=True)
class DiscoveryFeatures:
    rows: Rows
    vectors: Vectors
    term_weights: Any  # sparse TF-IDF, scaled by LEXICAL_WEIGHT
    matrix: Any  # `vectors` beside `term_weights`
    vectorizer: Any
    target_probabilities: Array  # out of fold, with both groups weighted equally

    @property
    def classifier_accuracy(self) -> float:
        in_target = self.rows.in_target
        return compute_classification_accuracy(
            self.target_probabilities[in_target], self.target_probabilities[~in_target]
        )

    def swap_groups(self) -> DiscoveryFeatures:
        return replace(self, rows=self.rows.swap_groups(), target_probabilities=1 - self.target_probabilities)

    @cached_property
    def term_occurrences(self) -> Any:
        """A sparse matrix that marks, for each n-gram, the rows that contain it."""
        return sparse.csr_array((self.term_weights > 0).T, dtype=np.float32)

    @cached_property
    def lemma_occurrences(self) -> Any:
        """The same for the lemma of each content word."""
        return self._lemmas[1]

    @cached_property
    def subject_occurrences(self) -> Any:
        """The same without adjectives and adverbs, which evaluate a subject and do not name one."""
        lemmas, occurrences = self._lemmas
        return occurrences[np.array([not _is_modifier(lemma) for lemma in lemmas], dtype=bool)]

    def find_phrase_rule(self, members: Mask) -> str | None:
        """Return the rule for the lemma or n-gram that matches `members` best, if it matches well."""
        occurrences = sparse.vstack([self.lemma_occurrences, self.term_occurrences], format="csr")
        f1_scores = 2 * (occurrences @ members) / (occurrences.sum(axis=1) + members.sum())
        lemmas = self._lemmas[0]
        terms = [*lemmas, *self.vectorizer.get_feature_names_out()]
        for index in np.argsort(-f1_scores, kind="stable"):
            if f1_scores[index] < MIN_PHRASE_F1:
                break
            term = terms[index]
            if tokenize_words(term) and index < len(lemmas):
                tokens = (
                    word
                    for text in self.rows.get_texts(np.flatnonzero(members))
                    for word in tokenize_words(text)
                )
                forms = Counter(word for word in tokens if get_lemma(word) == term).most_common(
                    MAX_WORD_FORMS
                )
                return format_word_rule([word for word, _ in forms])
            if tokenize_words(term) and not term.startswith("<"):
                return format_phrase_rule(tokenize_words(term), is_opening=term.startswith("^"))
        return None

    @cached_property
    def _lemmas(self) -> tuple[list[str], Any]:
        vectorizer = CountVectorizer(analyzer=_extract_lemmas, binary=True, dtype=np.float32)
        occurrences = sparse.csr_array(vectorizer.fit_transform(self.rows.texts).T)
        is_frequent = occurrences.sum(axis=1) >= self.vectorizer.min_df
        return vectorizer.get_feature_names_out()[is_frequent].tolist(), occurrences[is_frequent]

    def build_matrix(self, texts: Sequence[str], vectors: Vectors) -> Any:
        """Return the equivalent of `matrix` for other texts."""
        return sparse.hstack([vectors, self.vectorizer.transform(texts) * LEXICAL_WEIGHT], format="csr")


def compute_discovery_features(rows: Rows, scorer: Scorer, progress: Progress) -> DiscoveryFeatures:
    vectors = scorer.embed_texts(rows.texts, progress)
    vectorizer = TfidfVectorizer(
        analyzer=extract_terms,
        min_df=min(5, 1 + len(rows.texts) // 100),
        max_features=MAX_TERM_COUNT,
        dtype=np.float32,
    )
    term_weights = sparse.csr_array(vectorizer.fit_transform(rows.texts)) * LEXICAL_WEIGHT
    matrix = sparse.hstack([vectors, term_weights], format="csr")
    return DiscoveryFeatures(
        rows, vectors, term_weights, matrix, vectorizer, _predict_out_of_fold(matrix, rows)
    )


def extract_terms(text: str) -> list[str]:
    """Return the distinct words, bigrams, openings and symbols of a text, and its order of length."""
    tokens = tokenize_words(text)
    bigrams = map(" ".join, pairwise(tokens))
    openings = [f"^{' '.join(tokens[:size])}" for size in (1, 2)]
    digits = ["<digit>"] * any(token[0].isdigit() for token in tokens)
    return [*{*tokens, *bigrams, *openings, *digits, *find_symbols(text)}, f"<{len(text).bit_length()}>"]


def _extract_lemmas(text: str) -> list[str]:
    """The empty lemma, which every text has, keeps the vocabulary from being empty."""
    return [
        "",
        *(
            get_lemma(word)
            for word in tokenize_words(text)
            if word.isalpha() and word not in ENGLISH_STOP_WORDS
        ),
    ]


def _is_modifier(lemma: str) -> bool:
    return bool({"ADJ", "ADV"} & lemminflect.getAllLemmas(lemma).keys())


def _predict_out_of_fold(features: Any, rows: Rows) -> Array:
    """Keep each unit in one fold, since a pair's other half would teach the opposite group."""
    in_target = rows.in_target
    fold_by_unit = {unit: index % FOLD_COUNT for index, unit in enumerate(dict.fromkeys(rows.units.tolist()))}
    folds = np.array([fold_by_unit[unit] for unit in rows.units.tolist()])
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    if any(len(set(in_target[train])) < 2 for train, _ in splits):
        return np.full(len(in_target), 0.5)
    classifier = LogisticRegression(alpha=0.25, class_weight="balanced", max_iter=300, tol=1e-3)
    return np.asarray(
        cross_val_predict(classifier, features, in_target, cv=splits, method="predict_proba")[:, 1]
    )
