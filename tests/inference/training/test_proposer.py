import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from inference.describe.prompts import get_reply_verb
from inference.describe.scoring import Scorer
from inference.progress import ignore_progress
from inference.runtime import Chat, Completion, Model, get_base_models
from inference.training import naming_prompts, proposer
from inference.training.config import TrainingConfig, get_hyperparameters
from inference.training.examples import Example, Split, Task, load_general_tasks
from inference.training.gate import decide_promotion
from inference.training.naming_holdout import split_real_hypotheses
from inference.training.naming_prompts import PromptKind, build_naming_prompts
from inference.training.paraphrases import exclude_paraphrases
from inference.training.readiness import describe_missing_evidence
from inference.training.snapshot import Snapshot, create_snapshot
from support.training import ANIMALS, LANGUAGE_MODEL, TEMPLATES, THINGS, create_topic_examples

DOG_TEXTS = [template.format("dog") for template in TEMPLATES]
NEAR_MISSES = ["My cat is gone", "Her cat was outside", "We bought a cat"]
UNRELATED_TEXTS = [f"Invoice {number} is overdue" for number in range(20)]
FEEDBACK = Task("asks for a refund", [f"Refund order {number}" for number in range(4)], UNRELATED_TEXTS)


def build_test_snapshot():
    """Return a snapshot with twenty unrelated test hypotheses."""
    examples = [
        Example(f"is about a {noun}", f"{template.format(noun)} {holds}", holds)
        for noun in ANIMALS + THINGS
        for template in TEMPLATES
        for holds in (True, False)
    ]
    return create_snapshot(examples, {example.hypothesis: Split.TEST for example in examples})


@pytest.mark.parametrize("kind", PromptKind)
def test_prompts_show_the_members_and_the_nearest_non_members(kind, monkeypatch):
    monkeypatch.setattr(naming_prompts, "IMPURE_FRACTION", 0)
    monkeypatch.setattr(naming_prompts, "MAX_MEMBER_COUNT", 3)
    task = Task("is about a dog", DOG_TEXTS, UNRELATED_TEXTS + NEAR_MISSES)
    first, *others = build_naming_prompts(task, kind, Scorer(get_base_models()), random.Random(0))

    assert (
        get_reply_verb(first) == ""
        and others
        and all(chat.user == first.user and get_reply_verb(chat) for chat in others)
    )
    assert sum(text in first.user for text in DOG_TEXTS) == 3
    assert "Invoice" not in first.user
    assert all((text in first.user) == (kind == PromptKind.CONTRAST) for text in NEAR_MISSES)
    assert ("Keywords:" in first.user) == (kind != PromptKind.CONTRAST)


def test_real_texts_and_feedback_are_in_every_epoch_of_a_large_pool(monkeypatch):
    real = [
        Example("is about a dog", f"Real {holds} {n}", holds, True) for n in range(12) for holds in (0, 1)
    ]
    exact = replace(FEEDBACK, hypothesis="contains a link")
    snapshot = create_snapshot(create_topic_examples() + real).attach_feedback([FEEDBACK, exact])
    monkeypatch.setattr(proposer, "train_language_model", lambda config, draw_epoch, *_: draw_epoch)
    config = TrainingConfig(
        "proposer", Model(LANGUAGE_MODEL), get_base_models(), get_hyperparameters("proposer", steps=2)
    )
    draw_epoch, rng = (
        proposer.train_proposer(config, Snapshot.from_bytes(snapshot.to_bytes()), None, ignore_progress),
        random.Random(0),
    )

    epochs = [{answer: prompt.user for prompt, answer in draw_epoch(rng)} for _ in range(2)]
    for prompts in epochs:
        assert len(prompts) == 4
        assert "Refund order" in prompts[" asks for a refund."]
        assert "Real 1" in prompts[" is about a dog."] and "gone" not in prompts[" is about a dog."]
    assert epochs[0].keys() & epochs[1].keys() == {" asks for a refund.", " is about a dog."}


def test_feedback_leaks_neither_a_test_hypothesis_nor_a_test_text():
    test_text = f"{TEMPLATES[0].format('lamp')} True".upper()
    feedback = Task(
        "is about dogs", [*DOG_TEXTS, test_text], [*NEAR_MISSES, load_general_tasks()[0].positives[0]]
    )
    snapshot = exclude_paraphrases(
        build_test_snapshot().attach_feedback([feedback]), get_base_models().embedder
    )
    assert snapshot.feedback == [Task("is about dogs", DOG_TEXTS, NEAR_MISSES)]
    hypotheses = {task.hypothesis for task in snapshot.list_unseen_tasks(Split.TEST)}
    assert "is about a lamp" in hypotheses and "is about a dog" not in hypotheses


@pytest.mark.parametrize("is_accelerated", [False, True])
def test_each_task_is_scored_on_the_replies_to_its_own_prompts(is_accelerated, monkeypatch):
    def generate(chats, *_, **__):
        return [[Completion(f" is about a {chat.user}", True, 0)] for chat in chats]

    model = SimpleNamespace(accelerated=is_accelerated, generate=generate)
    monkeypatch.setattr(proposer, "load_language_model", lambda _: model)
    tasks = [Task(f"is about a {noun}") for noun in ("dog", "lamp", "van")]
    prompts = [[Chat("goat"), Chat("dog")], [Chat("dog")], [Chat("van"), Chat("lamp"), Chat("cat")]]
    scores = proposer.compute_best_similarities(
        Model(LANGUAGE_MODEL), tasks, prompts, Scorer(get_base_models()), ignore_progress
    )
    assert [score > 0.99 for score in scores] == [True, False, True]


@pytest.mark.parametrize(
    ("is_smaller", "mean_gain", "noise", "is_passed"),
    [(True, 0, 0.05, True), (False, 0, 0.05, False), (True, -0.03, 0.001, False), (True, 0, 0.3, False)],
)
def test_only_a_much_smaller_model_passes_without_a_gain(
    is_smaller, mean_gain, noise, is_passed, shallow_language_model, monkeypatch
):
    active, candidate = (
        Model(LANGUAGE_MODEL if is_smaller else str(shallow_language_model)),
        Model(str(shallow_language_model)),
    )

    def compute_best_similarities(model, tasks, *_):
        gains = mean_gain + noise * (-1) ** np.arange(len(tasks))
        return list(0.6 + gains * (model is candidate))

    monkeypatch.setattr(proposer, "compute_best_similarities", compute_best_similarities)
    monkeypatch.setattr(proposer, "build_naming_prompts", lambda *_: [])
    monkeypatch.setattr(proposer, "load_language_model", lambda model: None)
    config = TrainingConfig(
        "proposer", candidate, replace(get_base_models(), proposer=active), get_hyperparameters("proposer")
    )
    decision = decide_promotion(
        proposer.evaluate_proposer(config, build_test_snapshot(), candidate, ignore_progress), 1, ""
    )
    assert decision.passed == is_passed, decision.reason
    assert ("much smaller" in decision.reason) == (is_smaller and mean_gain == 0)


def create_feedback(count):
    """Return `count` tasks. The negatives of each include the positives of the next."""
    positives = [[f"text {index} x {number}" for number in range(4)] for index in range(count + 1)]
    return [
        Task(f"is about f{index}", positives[index], positives[index + 1] + UNRELATED_TEXTS[:3])
        for index in range(count)
    ]


def test_little_feedback_is_all_trained_on():
    snapshot = create_snapshot([]).attach_feedback(create_feedback(10))
    assert split_real_hypotheses(snapshot) == snapshot


@pytest.mark.parametrize("is_feedback", [False, True])
def test_held_out_hypotheses_of_real_texts_are_stable_and_not_trained_on(is_feedback):
    def build_snapshot(count):
        tasks = create_feedback(count)
        if is_feedback:
            return split_real_hypotheses(create_snapshot([]).attach_feedback(tasks))
        return split_real_hypotheses(
            create_snapshot(
                Example(task.hypothesis, f"{text} copy {number}", holds, real=True)
                for task in tasks
                for text, holds in zip(task.texts, task.labels, strict=True)
                for number in range(5)
            )
        )

    snapshot = build_snapshot(60)
    training_tasks, test_tasks = snapshot.list_naming_tasks(3)[0], snapshot.list_unseen_tasks(Split.TEST)
    test_hypotheses = {task.hypothesis for task in test_tasks}
    assert describe_missing_evidence("proposer", snapshot) == ""
    assert len(training_tasks) == 60 - len(test_tasks) > len(test_tasks)
    assert not test_hypotheses & {task.hypothesis for task in training_tasks}
    test_positives = {text for task in test_tasks for text in task.positives}
    assert not test_positives & {text for task in training_tasks for text in task.texts}
    assert test_hypotheses < {task.hypothesis for task in build_snapshot(90).list_unseen_tasks(Split.TEST)}


@pytest.mark.parametrize("gain", [0.1, -0.1])
def test_the_gate_decides_on_feedback_without_storing_its_wording(gain, shallow_language_model, monkeypatch):
    active, candidate = Model(str(shallow_language_model)), Model(str(shallow_language_model))

    def compute_best_similarities(model, tasks, *_):
        return [0.6 + gain * (model is candidate and "about f" in task.hypothesis) for task in tasks]

    monkeypatch.setattr(proposer, "compute_best_similarities", compute_best_similarities)
    monkeypatch.setattr(proposer, "build_naming_prompts", lambda *_: [])
    monkeypatch.setattr(proposer, "load_language_model", lambda model: None)
    snapshot = split_real_hypotheses(create_snapshot([]).attach_feedback(create_feedback(60)))
    models = replace(get_base_models(), proposer=active)
    config = TrainingConfig("proposer", active, models, get_hyperparameters("proposer"))
    metrics = proposer.evaluate_proposer(config, snapshot, candidate, ignore_progress)
    assert decide_promotion(metrics, 1, "").passed == (gain > 0)
    assert metrics[0].size >= 10 and "about f" not in repr(metrics)
