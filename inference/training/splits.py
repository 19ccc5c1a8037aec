"""Assigns hypotheses and texts to the training, validation and test splits."""

import hashlib
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from inference.training.examples import Example, Split, group_into_tasks

# The fractions for training and validation. The test split has the rest.
FAMILY_FRACTIONS = (0.70, 0.10)
REAL_TEXT_FRACTIONS = (0.55, 0.10)
# No family is held out before this many are trained on: the test would have no power, and cost much data.
MIN_TRAINING_FAMILIES = 10


def assign_splits(
    examples: Sequence[Example], family_by_hypothesis: Mapping[str, str], previous_splits: Mapping[str, Split]
) -> dict[str, Split]:
    """Return each hypothesis's split. One that is held out in `previous_splits` is never trained on."""
    members = defaultdict(list)
    for hypothesis, family in family_by_hypothesis.items():
        members[family].append(hypothesis)
    real_families = {family_by_hypothesis[example.hypothesis] for example in examples if example.real}

    # If a new hypothesis merges two families, they take the stricter split. The active model may have been
    # trained on part of the merged family, which only makes the gate harder to pass.
    split_by_family = {
        family: _select_strictest_split(splits)
        for family, hypotheses in members.items()
        if (splits := [previous_splits[member] for member in hypotheses if member in previous_splits])
    }
    training_count = sum(split == Split.TRAIN for split in split_by_family.values())
    for family in sorted(members.keys() - split_by_family.keys(), key=_hash_key):
        # A family that arrives with real texts is trained on, and `split_examples` holds out some texts.
        is_required = training_count < MIN_TRAINING_FAMILIES or family in real_families
        split_by_family[family] = Split.TRAIN if is_required else draw_split(family, FAMILY_FRACTIONS)
        training_count += split_by_family[family] == Split.TRAIN
    return {hypothesis: split_by_family[family] for hypothesis, family in family_by_hypothesis.items()}


def split_examples(
    examples: Sequence[Example], split_by_hypothesis: Mapping[str, Split]
) -> dict[Split, list[Example]]:
    """Assign each text and its copies to one split, and drop its examples that belong to another.

    A real text of a training hypothesis is assigned by its hash. Any other text goes to the strictest split
    in which it is a positive. Inferred labels are dropped from the held-out splits.
    """
    rows_by_key = defaultdict(list)
    for example in examples:
        rows_by_key[get_text_key(example.text)].append(example)

    def is_split_by_hash(row: Example) -> bool:
        return row.real and split_by_hypothesis[row.hypothesis] == Split.TRAIN

    splits: dict[Split, list[Example]] = {split: [] for split in Split}
    for key, rows in rows_by_key.items():
        if any(map(is_split_by_hash, rows)):
            split = draw_split(key, REAL_TEXT_FRACTIONS)
        else:
            deciding_rows = [row for row in rows if row.holds] or rows
            split = _select_strictest_split(split_by_hypothesis[row.hypothesis] for row in deciding_rows)
        splits[split] += [
            row
            for row in rows
            if (split_by_hypothesis[row.hypothesis] == split or is_split_by_hash(row))
            and (split == Split.TRAIN or not row.inferred)
        ]
    return splits


def sample_unrelated_negatives(
    examples: Sequence[Example], family_by_hypothesis: Mapping[str, str]
) -> list[Example]:
    """Return positives of other families as inferred negatives, to balance each hypothesis's classes.

    This is the rule of Zhong et al. (2022). Real texts take no part.
    """
    written_rows = [example for example in examples if not example.real]
    positives = [example for example in written_rows if example.holds]
    negatives = []
    for task in group_into_tasks(written_rows):
        missing_count = len(task.positives) - len(task.negatives)
        if missing_count <= 0:
            continue
        task_keys, family = set(map(get_text_key, task.texts)), family_by_hypothesis[task.hypothesis]
        rows = random.Random(task.hypothesis).sample(positives, min(len(positives), 4 * missing_count + 8))
        texts = dict.fromkeys(
            row.text
            for row in rows
            if family_by_hypothesis[row.hypothesis] != family and get_text_key(row.text) not in task_keys
        )
        negatives += [
            Example(task.hypothesis, text, False, inferred=True) for text in list(texts)[:missing_count]
        ]
    return negatives


def get_text_key(text: str) -> str:
    """Return a key that ignores case, spacing and punctuation. Changing it moves texts between splits."""
    return re.sub(r"\W+", "", text.casefold()) or text.strip()


def get_fold(key: str, fold_count: int) -> int | None:
    """Return the cross-validation fold of a real text's key, or None if it belongs to the test split."""
    fraction = _hash_key(key) / sum(REAL_TEXT_FRACTIONS)
    return int(fraction * fold_count) if fraction < 1 else None


def draw_split(key: str, fractions: tuple[float, float]) -> Split:
    """Return the split for the hash of `key`, given the training and validation `fractions`."""
    value = _hash_key(key)
    if value < fractions[0]:
        return Split.TRAIN
    return Split.VALIDATION if value < sum(fractions) else Split.TEST


def _select_strictest_split(splits: Iterable[Split]) -> Split:
    return max(splits, key=list(Split).index)


def _hash_key(key: str) -> float:
    """Return a stable number in [0, 1)."""
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) / 2**64
