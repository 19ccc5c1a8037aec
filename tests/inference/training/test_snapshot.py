import json
import random
from dataclasses import replace

import pytest

from inference.runtime import get_base_models
from inference.training.cross_validation import create_fold_snapshots
from inference.training.examples import Example, Split, load_general_tasks
from inference.training.families import assign_families
from inference.training.paraphrases import exclude_paraphrases
from inference.training.readiness import describe_missing_data, describe_missing_evidence
from inference.training.snapshot import Snapshot, create_snapshot
from inference.training.splits import get_text_key
from support.training import create_ticket_examples


def create_pool(count, seed=0):
    """Return `count` hypotheses whose negatives are the positives of others, in another spelling."""
    rng = random.Random(seed)
    positives = [Example(f"is about t{n}", f"text {n} x {k}", True) for n in range(count) for k in range(6)]
    return positives + [
        Example(f"is about t{n}", other.text.upper() + "!", False)
        for n in range(count)
        for other in rng.sample(positives, 6)
        if other.hypothesis != f"is about t{n}"
    ]


def get_training_hypotheses(snapshot):
    return {row.hypothesis for row in snapshot.splits[Split.TRAIN]}


@pytest.mark.parametrize("seed", range(3))
def test_no_text_crosses_a_split(seed):
    shared_real_texts = [
        replace(row, hypothesis=f"is about t{n}") for row in create_ticket_examples() for n in range(30)
    ]
    first = create_snapshot(create_pool(80, seed))
    snapshot = create_snapshot(create_pool(80, seed) + shared_real_texts, first.split_by_hypothesis)
    train, validation, test = ({get_text_key(row.text) for row in snapshot.splits[split]} for split in Split)
    assert train and validation and test
    assert not (train & validation or train & test or validation & test)


def test_negatives_are_borrowed_for_training_but_never_for_the_test():
    snapshot = create_snapshot(row for row in create_pool(100) if row.holds)
    assert all(
        task.has_min_texts(6) and not set(task.positives) & set(task.negatives)
        for task in snapshot.list_training_tasks()
    )
    assert snapshot.splits[Split.TEST]
    assert all(row.holds for row in snapshot.splits[Split.TEST])
    assert "two negative verdicts" in describe_missing_evidence("proposer", snapshot)


def test_hypotheses_with_their_own_negatives_are_measured():
    negatives = [
        Example(f"is about t{n}", f"near miss {n} x {k}", False) for n in range(100) for k in range(2)
    ]
    snapshot = create_snapshot(create_pool(100) + negatives)
    tasks = snapshot.list_unseen_tasks(Split.TEST)
    assert len(tasks) == list(snapshot.split_by_hypothesis.values()).count(Split.TEST) >= 10
    assert not get_training_hypotheses(snapshot) & {task.hypothesis for task in tasks}


@pytest.mark.parametrize("real", [False, True])
def test_paraphrase_of_a_test_hypothesis_is_not_trained_on(real):
    held_out, paraphrase, other = (
        "mentions something being stolen",
        "mentions something being robbed",
        "is about cats",
    )
    splits = {held_out: Split.TEST, paraphrase: Split.TRAIN, other: Split.TRAIN}
    rows = [
        Example(hypothesis, f"{hypothesis} {n}", n % 2 == 0, real=real and hypothesis == paraphrase)
        for hypothesis in splits
        for n in range(8)
    ]
    snapshot = create_snapshot(rows, splits)
    assert paraphrase in get_training_hypotheses(snapshot)
    snapshot = exclude_paraphrases(snapshot, get_base_models().embedder)
    test_hypotheses = [task.hypothesis for task in snapshot.list_unseen_tasks(Split.TEST)]
    assert (get_training_hypotheses(snapshot), test_hypotheses) == (
        ({paraphrase, other}, []) if real else ({other}, [held_out])
    )


def test_each_real_text_is_tested_in_one_fold_and_not_trained_on_there():
    copies = [
        replace(row, hypothesis="is about t0", text=row.text.upper(), real=False)
        for row in create_ticket_examples()
    ]
    snapshot = create_snapshot(create_ticket_examples() + copies + create_pool(3))
    tested_texts = []
    for fold in (snapshot, *create_fold_snapshots(snapshot)):
        train, test = (
            {get_text_key(row.text) for row in fold.splits[split]} for split in (Split.TRAIN, Split.TEST)
        )
        assert not train & test
        tested_texts += test
    assert sorted(tested_texts) == sorted(get_text_key(row.text) for row in create_ticket_examples())


def test_splits_stay_as_the_pool_grows():
    previous_splits = {}
    for count in (2, 15, 60, 200):
        snapshot = create_snapshot(create_pool(count), previous_splits)
        assert previous_splits.items() <= snapshot.split_by_hypothesis.items()
        previous_splits = snapshot.split_by_hypothesis
    assert set(previous_splits.values()) == set(Split)


def test_a_contrast_that_joins_two_splits_never_brings_a_test_hypothesis_into_training():
    first = create_snapshot(create_pool(60))
    test_hypothesis, trained = (
        next(h for h, p in first.split_by_hypothesis.items() if p == split)
        for split in (Split.TEST, Split.TRAIN)
    )
    linked = [
        replace(row, contrast=test_hypothesis) if row.hypothesis == trained else row
        for row in create_pool(60)
    ]
    assert not get_training_hypotheses(create_snapshot(linked, first.split_by_hypothesis)) & {
        test_hypothesis,
        trained,
    }


@pytest.mark.parametrize(
    ("first", "other", "related"),
    [
        ("contains an apology", "Contains apology", True),
        ("describes a historical event", "is about a historic event", True),
        ("supports free buses", "is against free buses", True),
        ("mentions holidays abroad in summer", "mentions holidays abroad in winter", True),
        ("is about cats", "is about dogs", False),
        ("is about", "is", False),
    ],
)
def test_near_duplicate_hypotheses_are_one_family(first, other, related):
    family_by_hypothesis = assign_families([Example(first, "a", True), Example(other, "b", True)])
    assert (family_by_hypothesis[first] == family_by_hypothesis[other]) == related


def test_an_unnamed_contrast_is_found_from_its_texts():
    rows = [
        Example(h, text, holds) for text in "abcd" for h, holds in (("is calm", True), ("is angry", False))
    ]
    assert len(set(assign_families(rows).values())) == 1


def test_real_texts_of_a_trained_hypothesis_are_held_out_by_text():
    snapshot = create_snapshot(create_ticket_examples())
    (task,) = snapshot.list_real_text_tasks(Split.TEST)
    assert task.hypothesis in get_training_hypotheses(snapshot)
    assert task.has_min_texts(20)
    assert describe_missing_evidence("verifier", snapshot) == ""


def test_inferred_labels_are_trained_on_and_never_tested_on():
    snapshot = create_snapshot(replace(row, inferred=True) for row in create_ticket_examples())
    assert snapshot.splits[Split.TRAIN]
    assert snapshot.splits[Split.TEST] == snapshot.splits[Split.VALIDATION] == []


def test_texts_with_conflicting_labels_and_those_of_the_general_set_are_left_out():
    general_text = load_general_tasks()[0].positives[0]
    rows = [Example("h", "kept", True), Example("h", "kept", False, inferred=True)]
    rows += [
        Example("h", "both", True),
        Example("h", "both", False),
        Example("h", general_text.lower(), True),
    ]
    assert create_snapshot(rows).splits[Split.TRAIN] == rows[:1]


def test_the_hash_follows_the_content_and_not_its_order():
    rows = create_pool(30)
    snapshot = create_snapshot(rows)
    assert create_snapshot(reversed(rows)).compute_digest() == snapshot.compute_digest()
    assert create_snapshot(rows[1:]).compute_digest() != snapshot.compute_digest()
    assert Snapshot.from_bytes(snapshot.to_bytes()) == snapshot


def test_one_hypothesis_is_enough_to_train_on_but_not_to_pass_the_gate():
    rows = [Example("is polite", f"text {n}", n < 3) for n in range(6)]
    assert describe_missing_data("verifier", create_snapshot(rows)) == ""
    assert "needs 10 unrelated held-out hypotheses and has 0" in describe_missing_evidence(
        "verifier", create_snapshot(rows)
    )
    assert "gives 3 and 2" in describe_missing_data("verifier", create_snapshot(rows[:-1]))
    assert "at least 5 hypotheses" in describe_missing_data("proposer", create_snapshot(rows))


def test_the_general_set_has_fifty_measurable_hypotheses():
    tasks = load_general_tasks()
    assert len({task.hypothesis for task in tasks}) >= 50
    assert all(task.has_min_texts(4) and not set(task.positives) & set(task.negatives) for task in tasks)


def test_the_stored_keys_of_a_snapshot_do_not_change():
    row = {"hypothesis": "h", "text": "t", "holds": True, "real": False, "inferred": False}
    splits = {"train": [row | {"contrast": "", "category": ""}], "validation": [], "test": []}
    stored = {"parts": splits, "part_of": {"h": "train"}, "family_of": {"h": "h"}}
    snapshot = Snapshot.from_bytes(json.dumps(stored).encode())
    assert snapshot == create_snapshot([Example("h", "t", True)])
    assert json.loads(snapshot.to_bytes()) == stored | {"feedback": []}
