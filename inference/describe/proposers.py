"""Proposes candidate names for regions: from the language model, the pool and the embedder's vocabulary."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest

import numpy as np

from inference.describe import prompts
from inference.describe.concepts import find_nearest_concepts
from inference.describe.exact import parse_rule
from inference.describe.features import DiscoveryFeatures
from inference.describe.options import Options
from inference.describe.phrases import extract_predicates
from inference.describe.regions import DOMINANT_ACCURACY, Region
from inference.describe.rows import Indices
from inference.describe.scoring import Array, Scorer, Vectors
from inference.describe.surface import find_distinctive_phrases
from inference.generation.starter import load_starter_hypotheses
from inference.progress import Progress
from inference.runtime import Chat, Sampling
from inference.text import get_lemma, join_words, split_sentences, tokenize_words

# Reply openings for the dominant difference: its subject, kind of text, feeling, stance and purpose.
SHARED_VERBS = ("is about", "is a", "expresses", "sounds", "describes", "is against", "is in favor of", "")
CONTRAST_VERBS = ("is about", "mentions", "")
KEYWORD_VERBS = ("is about", "is about")
QUESTION_VERBS = ("asks about", "asks for")
REGION_VERBS = ("is about", "")
MIN_QUESTION_FRACTION = 0.3
PROMPT_CHARACTERS = 700  # of ten texts in one prompt
MAX_PARAPHRASE_COSINE = 0.9
MAX_UNCUT_CHARACTERS = 120
GOAL_WEIGHT = 2.0
NOUN_WITHOUT_ARTICLE = re.compile(r"(?:[^su]s|ion|ity|ism|ment|ness|[ae]nce|ogy|ure|ship)$")


@dataclass(frozen=True)
class Search:
    """The inputs of the search for one group's descriptions."""

    features: DiscoveryFeatures
    scorer: Scorer
    options: Options
    reserved_names: Collection[str] = ()  # the names of other groups

    @cached_property
    def pool(self) -> Collection[str]:
        if "pool" not in self.options.proposers:
            return []
        pool = self.options.pool
        return dict.fromkeys((entry.text for entry in load_starter_hypotheses()) if pool is None else pool)

    @cached_property
    def pool_vectors(self) -> Vectors:
        return self.scorer.embed_phrases(list(self.pool), persist=True)

    def compute_goal_similarity(self, vectors: Vectors) -> Array:
        if not self.options.goal.strip():
            return np.zeros(len(vectors))
        return np.asarray(vectors @ self.scorer.embed_phrases([self.options.goal])[0])

    def compute_effect_sizes(self, region: Region, vectors: Vectors) -> Array:
        """Return how much closer each phrase is to the positives than to the negatives, as Cohen's d."""
        inside, outside = (
            self.features.vectors[rows] @ vectors.T for rows in (region.positives, region.negatives)
        )
        spread = np.sqrt((inside.var(axis=0) + outside.var(axis=0)) / 2) + 1e-6
        return np.asarray((inside.mean(axis=0) - outside.mean(axis=0)) / spread)

    def rank_by_embedding(self, region: Region, hypotheses: Sequence[str]) -> list[str]:
        if not hypotheses:
            return []
        vectors = self.scorer.embed_phrases(hypotheses)
        priors = self.compute_effect_sizes(region, vectors) + GOAL_WEIGHT * self.compute_goal_similarity(
            vectors
        )
        return [hypotheses[index] for index in np.argsort(-priors, kind="stable")]

    def rank_pool(self, region: Region) -> Iterator[str]:
        """Yield the pool's judged hypotheses, most promising first."""
        self.scorer.embed_phrases(list(self.pool), persist=True)
        return (
            entry for entry in self.rank_by_embedding(region, list(self.pool)) if parse_rule(entry) is None
        )

    def is_distinct(self, hypothesis: str, others: Collection[str]) -> bool:
        vectors = self.scorer.embed_phrases([hypothesis, *others, *self.reserved_names])
        return bool((vectors[1:] @ vectors[0] < MAX_PARAPHRASE_COSINE).all())

    def get_prompt_texts(
        self, region: Region, rows: Indices, max_count: int, keywords: Sequence[str] = ()
    ) -> list[str]:
        """Return as many distinct texts as a small model's prompt holds, each cut to its relevant part."""
        lines: list[str] = []
        for text in islice(dict.fromkeys(self.features.rows.get_texts(rows)), max_count):
            text = _find_keyword_sentence(text, keywords) if len(text) > MAX_UNCUT_CHARACTERS else text
            lines.append(self.scorer.extract_excerpt(text, region.direction, prompts.MAX_TEXT_CHARACTERS))
            if sum(map(len, lines)) > PROMPT_CHARACTERS * max_count / 10:
                break
        return lines

    def find_concepts(self, region: Region, count: int) -> list[str]:
        return find_nearest_concepts(region.direction, self.scorer.models.embedder, count)

    def find_keywords(self, region: Region, count: int) -> list[str]:
        """Return the words that are most specific to the region's texts."""
        rows = self.features.rows
        inside = region.members & rows.in_target
        outside = ~rows.in_target if region.is_dominant else ~region.members
        texts, others = (rows.get_texts(np.flatnonzero(mask)[:2000]) for mask in (inside, outside))
        return [join_words(phrase) for phrase in find_distinctive_phrases(texts, others, count, max_length=1)]


def generate_names(search: Search, regions: Sequence[Region], progress: Progress) -> list[list[str]]:
    """Return the language model's names for each region. All prompts go to the model in one batch."""
    requests = [
        (index, chat) for index, region in enumerate(regions) for chat in build_prompts(search, region)
    ]
    replies = search.scorer.load_proposer(progress).generate(
        [chat for _, chat in requests], build_sampling(search.options), progress=progress
    )
    names_by_verb: list[dict[str, list[str]]] = [{} for _ in regions]
    for (index, chat), completions in zip(requests, replies, strict=True):
        verb = prompts.get_reply_verb(chat)
        for completion in completions:
            names = extract_predicates(verb + completion.text, completion.finished)
            names_by_verb[index].setdefault(verb, []).extend(names)
    results = []
    for region, by_verb in zip(regions, names_by_verb, strict=True):
        # The embedder sees little but topics, so it ranks names only among those with the same opening.
        topics, *others = (
            search.rank_by_embedding(region, list(dict.fromkeys(names))) for names in by_verb.values()
        )
        results.append(list(dict.fromkeys(_merge_round_robin([topics[::2], topics[1::2], *others]))))
    return results


def collect_candidates(
    search: Search, region: Region, model_names: Sequence[str], count: int
) -> dict[str, str]:
    """Return up to `count` distinct names, each with its source. The sources take turns."""
    concepts = (
        search.find_concepts(region, 12)
        if region.is_dominant and "concepts" in search.options.proposers
        else []
    )
    from_model = ((name, "model") for name in model_names if parse_rule(name) is None)
    from_pool = ((name, "pool") for name in search.rank_pool(region))
    from_concepts = (
        (f"is about {word}", "concepts") for word in concepts if NOUN_WITHOUT_ARTICLE.search(word)
    )
    candidates: dict[str, str] = {}
    for name, source in _merge_round_robin([from_model] * 6 + [from_pool] * 2 + [from_concepts]):
        if len(candidates) == count:
            break
        if search.is_distinct(name, candidates):
            candidates[name] = source
    return candidates


def build_sampling(options: Options) -> Sampling:
    return Sampling(
        max_tokens=10,
        count=options.budget.completion_count,
        temperature=0.6,
        stop=prompts.STOPS,
        banned_words=prompts.BANNED_WORDS,
        seed=options.seed,
    )


def build_prompts(search: Search, region: Region) -> list[Chat]:
    goal, texts = search.options.goal, search.features.rows.get_texts(region.positives)
    are_questions = np.mean([text.rstrip().endswith("?") for text in texts]) > MIN_QUESTION_FRACTION
    question_verbs = QUESTION_VERBS if are_questions else ()
    if not region.is_dominant:
        keywords = search.find_keywords(region, 4)
        prompt_texts = search.get_prompt_texts(region, region.positives, 6, keywords)
        is_nested = search.features.classifier_accuracy >= DOMINANT_ACCURACY
        verbs = REGION_VERBS + (question_verbs[1:] or ("says that" if is_nested else "expresses",))
        return [prompts.build_shared_prompt(prompt_texts, keywords, goal, verb) for verb in verbs]
    keywords = list(dict.fromkeys(search.find_concepts(region, 8) + search.find_keywords(region, 6)))
    chats = [prompts.build_keyword_prompt(keywords, goal, verb) for verb in KEYWORD_VERBS]
    for index in range(search.options.budget.prompt_count):
        positives = np.roll(region.positives, -10 * index)
        if index % 2 == 0:
            prompt_texts = search.get_prompt_texts(
                region, positives, 10 if search.options.effort != "quick" else 6
            )
            chats += [
                prompts.build_shared_prompt(prompt_texts, keywords, goal, verb)
                for verb in SHARED_VERBS + question_verbs
            ]
        else:
            prompt_texts = search.get_prompt_texts(region, positives, 6)
            others = search.get_prompt_texts(region, np.roll(region.negatives, -index), 3)
            openings = CONTRAST_VERBS + question_verbs[1:]
            chats += [prompts.build_contrast_prompt(prompt_texts, others, goal, verb) for verb in openings]
    return chats


def _find_keyword_sentence(text: str, keywords: Sequence[str]) -> str:
    """Return the sentence with the first of `keywords` that the text has, or else the whole text."""
    parts = split_sentences(text)
    return next(
        (
            part
            for word in keywords
            for part in parts
            if get_lemma(word) in map(get_lemma, tokenize_words(part))
        ),
        text,
    )


def _merge_round_robin[Item](queues: Sequence[Iterator[Item] | Sequence[Item]]) -> Iterator[Item]:
    return (item for turn in zip_longest(*queues) for item in turn if item is not None)
