import random
from collections import Counter

import numpy as np

from inference.training.borrowed_negatives import MAX_BORROWED_COUNT, sample_borrowed_negatives
from inference.training.examples import Example, Split
from inference.training.snapshot import create_snapshot
from support.training import create_ticket_examples, create_topic_examples

TOPICS = ("refunds", "deliveries", "passwords")


def create_real_examples(topics=TOPICS):
    return [
        Example(f"is about {topic}", f"{topic} {holds} {index}", holds, real=True)
        for topic in topics
        for holds in (True, False)
        for index in range(40)
    ]


def sample_negatives(snapshot, accepted_hypothesis=""):
    def score_pairs(pairs):
        return np.array([float(hypothesis == accepted_hypothesis) for hypothesis, _ in pairs])

    return sample_borrowed_negatives(snapshot, score_pairs, random.Random(0))


def test_negatives_are_training_positives_of_other_hypotheses_that_have_no_verdict():
    shared = [Example("is about refunds", f"deliveries True {index}", True, real=True) for index in range(8)]
    snapshot = create_snapshot(create_real_examples() + shared + create_topic_examples())
    rows = snapshot.splits[Split.TRAIN]
    negatives = sample_negatives(snapshot)

    assert {row.hypothesis for row in negatives} == {f"is about {topic}" for topic in TOPICS}
    assert {row.text for row in negatives} <= {row.text for row in rows if row.real and row.holds}
    assert not {(row.hypothesis, row.text) for row in negatives} & {
        (row.hypothesis, row.text) for row in rows
    }
    assert Counter(row.hypothesis for row in negatives) <= Counter(row.hypothesis for row in rows)


def test_a_hypothesis_that_holds_for_the_borrowed_texts_gets_none():
    negatives = sample_negatives(create_snapshot(create_real_examples()), "is about refunds")
    assert {row.hypothesis for row in negatives} == {"is about deliveries", "is about passwords"}


def test_nothing_is_borrowed_from_the_same_family():
    assert not sample_negatives(create_snapshot(create_ticket_examples()))
    assert not sample_negatives(create_snapshot(create_real_examples(["refunds", "a refund"])))


def test_the_count_is_bounded():
    snapshot = create_snapshot(create_real_examples([f"t{index}" for index in range(70)]))
    assert len(sample_negatives(snapshot)) == MAX_BORROWED_COUNT
