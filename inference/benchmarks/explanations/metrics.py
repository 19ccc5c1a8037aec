"""The automatic metrics, computed as in the code of the paper's authors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from statistics import fmean

import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import corpus_bleu

from inference.benchmarks.explanations.cases import Case
from inference.explain.results import Statement
from inference.explain.word_diff import format_sentence
from inference.metrics import compute_bertscores
from inference.progress import ignore_progress
from inference.runtime import Model, load_embedder, load_verifier
from inference.runtime.verifier import Scores

BERTSCORE_MODEL = Model("google-bert/bert-base-uncased")
BERTSCORE_LAYER = 9
SENTENCE_BERT = Model("sentence-transformers/all-MiniLM-L6-v2")


class Metrics:
    def __init__(self, cases: Sequence[Case], classifier: Model, bertscore_model: Model | None) -> None:
        """`bertscore_model` replaces the paper's model, and is read at its last layer."""
        self._references = [[text.lower() for text in case.references] for case in cases]
        self._cases, self._classifier = cases, classifier
        self._log_odds_cache: dict[str, float] = {}
        self._bertscore_model = bertscore_model or BERTSCORE_MODEL
        self._bertscore_layer = None if bertscore_model else BERTSCORE_LAYER

    def score_explanations(self, explanations: Sequence[str]) -> dict[str, float]:
        """Return BLEU, ROUGE-L, BERTScore and S-BERT, from 0 to 100. A missing explanation scores 0."""
        texts = [text.lower() for text in explanations]
        pairs = [pair for pair in zip(texts, self._references, strict=True) if pair[0]]
        streams = [[(references + [None] * 3)[i] for references in self._references] for i in range(3)]
        rouge = RougeScorer(["rougeL"], use_stemmer=True)
        embed = load_embedder(SENTENCE_BERT).embed_texts
        totals = {
            "rouge_l": sum(
                rouge.score_multi(references, text)["rougeL"].fmeasure for text, references in pairs
            ),
            "bertscore": sum(compute_bertscores(pairs, self._bertscore_model, self._bertscore_layer)),
            "s_bert": sum((embed(references) @ embed([text])[0]).max() for text, references in pairs),
        }
        bleu = corpus_bleu(texts, streams, smooth_method="none", tokenize="none", force=True).score
        return {"bleu": bleu} | {name: 100 * float(total) / len(texts) for name, total in totals.items()}

    def compute_acceptance_rate(self, statements: Sequence[Statement]) -> float | None:
        """Return the fraction of `statements` that an independent classifier accepts as true."""
        return fmean(self._compute_log_odds(statements) > self._threshold) if statements else None

    @cached_property
    def _threshold(self) -> float:
        """The median score of the cases' false and correct statements. A small model is biased to "no"."""
        pairs = [
            (case.statement, replace(case.statement, text=case.correct))
            for case in self._cases
            if case.correct
        ]
        return float(np.median(self._compute_log_odds([*chain(*pairs)]))) if pairs else 0

    def _compute_log_odds(self, statements: Sequence[Statement]) -> Scores:
        questions = [
            f'{statement.premise}\nCan we infer that "{statement.text}"? Yes or no?'
            if statement.premise
            else f"{format_sentence(statement.text)}\nDoes this sentence agree with common sense? Yes or no?"
            for statement in statements
        ]
        if unscored_questions := [
            question for question in dict.fromkeys(questions) if question not in self._log_odds_cache
        ]:
            answers = load_verifier(self._classifier).backend.score_questions(
                unscored_questions, ignore_progress
            )
            self._log_odds_cache.update(zip(unscored_questions, answers, strict=True))
        return np.array([self._log_odds_cache[question] for question in questions])
