"""Groups hypotheses into families: so closely related that training on one would leak a test on another."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from inference.training.examples import Example, group_into_tasks

# Words that introduce a subject or a stance on it. "Supports X" and "is against X" share the subject X.
FRAME_WORD_PATTERN = re.compile(
    r"a|an|the|is|are|be|of|to|in|on|for|with|and|or|that|about|not|no|does|has|against|like|some(one|thing)|"
    r"(contain|describe|mention|include|use|sound|support|oppose|refer|reference|talk|look)s?|(express|discuss)(es)?"
)
STEM_LENGTH = 6


def assign_families(examples: Sequence[Example]) -> dict[str, str]:
    """Map each hypothesis to the alphabetically first one of its family, by union-find."""
    parents = {example.hypothesis: example.hypothesis for example in examples}

    def find_root(hypothesis: str) -> str:
        while parents[hypothesis] != hypothesis:
            parents[hypothesis] = parents[parents[hypothesis]]
            hypothesis = parents[hypothesis]
        return hypothesis

    for pair in (*_iter_pairs_by_wording(examples), *_iter_pairs_by_texts(examples)):
        first_root, second_root = sorted(map(find_root, pair))
        parents[second_root] = first_root
    return {hypothesis: find_root(hypothesis) for hypothesis in parents}


def extract_subject(hypothesis: str) -> frozenset[str]:
    """Return the prefixes of the content words. Changing this rule changes the splits of new hypotheses."""
    tokens = re.findall(r"\w+", hypothesis.casefold())
    stems = {
        token.removesuffix("s")[:STEM_LENGTH] for token in tokens if not FRAME_WORD_PATTERN.fullmatch(token)
    }
    return frozenset(stems or [hypothesis.casefold()])


def _iter_pairs_by_wording(examples: Sequence[Example]) -> Iterator[tuple[str, str]]:
    """Yield contrasts, and hypotheses whose subjects are equal or, from three stems up, differ in one."""
    hypothesis_by_key: dict[frozenset[str], str] = {}
    for hypothesis, contrast in dict.fromkeys((row.hypothesis, row.contrast) for row in examples):
        stems = extract_subject(hypothesis)
        keys = [stems, *([extract_subject(contrast)] if contrast else [])]
        if len(stems) >= 3:
            keys += [stems - {stem} for stem in stems]
        for key in keys:
            yield hypothesis, hypothesis_by_key.setdefault(key, hypothesis)


def _iter_pairs_by_texts(examples: Sequence[Example]) -> Iterator[tuple[str, str]]:
    """Yield pairs in which most written texts of one class are the other's positives: unnamed contrasts."""
    tasks = group_into_tasks(example for example in examples if not example.real)
    hypotheses_by_positive = defaultdict(list)
    for task in tasks:
        for text in task.positives:
            hypotheses_by_positive[text].append(task.hypothesis)
    for task in tasks:
        for texts in (task.positives, task.negatives):
            shared_counts = Counter(other for text in texts for other in hypotheses_by_positive.get(text, ()))
            for other, count in shared_counts.items():
                if count >= 3 and 2 * count > len(texts):
                    yield task.hypothesis, other
