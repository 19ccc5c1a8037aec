"""Tunes the proposer to write a hypothesis from the prompts that the search sends it."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from safetensors import safe_open

from inference.describe.exact import parse_rule
from inference.describe.options import Options
from inference.describe.phrases import extract_predicates
from inference.describe.prompts import get_reply_verb
from inference.describe.proposers import build_sampling
from inference.describe.scoring import Scorer
from inference.progress import Progress, scale_progress
from inference.runtime import Chat, Completion, Model, get_model_directory, load_language_model
from inference.training.config import TrainingConfig, TrainingResult, Workspace
from inference.training.examples import Split, Task, load_general_tasks, sample_tasks
from inference.training.gate import Metric
from inference.training.language_model import TextPair, train_language_model
from inference.training.metrics import build_mean_metric, build_unseen_metric
from inference.training.naming_prompts import build_naming_prompts, get_prompt_kind
from inference.training.readiness import MIN_TEXTS_PER_CLASS
from inference.training.snapshot import Snapshot

# A candidate at least this close to the right hypothesis, by the embedder's cosine, counts as finding it.
FOUND_SIMILARITY = 0.7
SIMILARITY_MARGIN = 0.02
# A candidate with at most this fraction of the active model's parameters gets a non-inferiority test.
MAX_PARAMETER_RATIO = 0.5
NONINFERIORITY_MARGIN = 0.05
# On a CPU each token attends over the whole batch's cache, so a larger batch is slower.
CPU_TASKS_PER_BATCH = 2
# The dominant difference has up to ten reply openings, and decoding all would dominate the gate's time.
MAX_TEST_OPENINGS = 3


def train_proposer(
    config: TrainingConfig, snapshot: Snapshot, workspace: Workspace, progress: Progress
) -> TrainingResult | None:
    """Train on naming prompts, which are built from a new sample of texts in each epoch."""
    scorer = Scorer(config.active)
    real_tasks, written_tasks = list_training_tasks(snapshot)
    hyperparameters = config.hyperparameters
    epoch_size = max(hyperparameters.max_steps // hyperparameters.epochs, 1) * hyperparameters.batch_size
    # Where an epoch cannot hold every task, those with real texts fill at least half of it.
    real_count = min(len(real_tasks), max(epoch_size // 2, epoch_size - len(written_tasks)))
    written_count = min(len(written_tasks), epoch_size - real_count)
    real_queue: list[Task] = []
    written_queue: list[Task] = []

    def draw_epoch(rng: random.Random) -> list[TextPair]:
        tasks = _draw_tasks(real_queue, real_tasks, real_count, rng)
        tasks += _draw_tasks(written_queue, written_tasks, written_count, rng)
        items: list[TextPair] = []
        for index, task in enumerate(tasks):
            progress(0, "Writing prompts")
            prompt = build_naming_prompts(task, get_prompt_kind(index), scorer, rng)[0]
            items.append((prompt, f" {task.hypothesis}."))
        return items

    return train_language_model(config, draw_epoch, workspace, progress)


def list_training_tasks(snapshot: Snapshot) -> tuple[list[Task], list[Task]]:
    """Return the tasks of real texts, analysts' feedback included, and those of written samples.

    Exact rules are excluded, because the search discards them from the proposer's replies.
    """
    real_tasks, written_tasks = (
        [task for task in tasks if parse_rule(task.hypothesis) is None]
        for tasks in snapshot.list_naming_tasks(MIN_TEXTS_PER_CLASS)
    )
    return real_tasks, written_tasks


def _draw_tasks(queue: list[Task], tasks: Sequence[Task], count: int, rng: random.Random) -> list[Task]:
    """Remove `count` tasks from `queue`, which is refilled with a permutation of `tasks` when it is empty."""
    selected = []
    for _ in range(count):
        queue[:] = queue or rng.sample(tasks, len(tasks))
        selected.append(queue.pop())
    return selected


def evaluate_proposer(
    config: TrainingConfig, snapshot: Snapshot, candidate: Model, progress: Progress
) -> list[Metric]:
    """Return how close both models' names come to the test hypotheses and to those of the general set."""
    unseen = sample_tasks(snapshot.list_unseen_tasks(Split.TEST), max_tasks=60, max_per_class=10)
    tasks, scorer = [*unseen, *load_general_tasks()], Scorer(config.active)
    prompts = [
        build_naming_prompts(task, get_prompt_kind(index), scorer, random.Random(task.hypothesis))[
            :MAX_TEST_OPENINGS
        ]
        for index, task in enumerate(tasks)
    ]
    active_scores = compute_best_similarities(
        config.baseline, tasks, prompts, scorer, scale_progress(progress, 0, 0.5)
    )
    active_backend = type(load_language_model(config.baseline))
    candidate_scores = compute_best_similarities(
        candidate, tasks, prompts, scorer, scale_progress(progress, 0.5, 1)
    )
    count = len(unseen)
    label = "closeness of the best candidate"
    general = build_mean_metric(
        "general",
        f"{label} on the general set",
        active_scores[count:],
        candidate_scores[count:],
        SIMILARITY_MARGIN,
    )
    if not unseen:
        return [general]
    # Fewer parameters mean less time only on the same back end.
    is_faster = type(load_language_model(candidate)) is active_backend and (
        count_parameters(candidate) <= MAX_PARAMETER_RATIO * count_parameters(config.baseline)
    )
    active_hits, candidate_hits = (
        [score >= FOUND_SIMILARITY for score in scores[:count]]
        for scores in (active_scores, candidate_scores)
    )
    unseen_metric = build_unseen_metric(
        f"{label} on unseen hypotheses",
        snapshot,
        unseen,
        active_scores[:count],
        candidate_scores[:count],
        SIMILARITY_MARGIN,
        noninferiority_margin=NONINFERIORITY_MARGIN if is_faster else 0,
    )
    return [
        _remove_feedback_wordings(unseen_metric, snapshot),
        build_mean_metric("found", "unseen hypotheses found", active_hits, candidate_hits),
        general,
    ]


def _remove_feedback_wordings(metric: Metric, snapshot: Snapshot) -> Metric:
    """Return `metric` without the wordings of feedback, since a version outlives their author's consent."""
    wordings = {row.hypothesis for row in snapshot.splits[Split.TEST] if row.inferred}
    return replace(
        metric,
        hypotheses=[result for result in metric.hypotheses if result["hypothesis"] not in wordings],
        unmeasured=[hypothesis for hypothesis in metric.unmeasured if hypothesis not in wordings],
    )


def compute_best_similarities(
    proposer: Model,
    tasks: Sequence[Task],
    prompts: Sequence[Sequence[Chat]],
    scorer: Scorer,
    progress: Progress,
) -> list[float]:
    """Return, for each task, the highest cosine between its hypothesis and a name from its `prompts`."""
    similarities = []
    for task, names in zip(tasks, generate_task_names(proposer, prompts, progress), strict=True):
        vectors = scorer.embed_phrases([task.hypothesis, *names])
        similarities.append(float((vectors[1:] @ vectors[0]).max(initial=0)))
    return similarities


def generate_task_names(
    proposer: Model, prompts: Sequence[Sequence[Chat]], progress: Progress
) -> list[list[str]]:
    """Return the names that `proposer` generates for each task's `prompts`, with the search's sampling."""
    model, task_count = load_language_model(proposer), len(prompts)
    batch_size = task_count if model.accelerated else CPU_TASKS_PER_BATCH
    replies: list[tuple[Chat, list[Completion]]] = []
    for start in range(0, task_count, batch_size):
        chats = [chat for task_prompts in prompts[start : start + batch_size] for chat in task_prompts]
        end = min(start + batch_size, task_count)
        batch_progress = scale_progress(progress, start / task_count, end / task_count)
        completions = model.generate(chats, build_sampling(Options()), progress=batch_progress)
        replies += zip(chats, completions, strict=True)
    reply_iterator = iter(replies)
    return [
        [
            name
            for chat, chat_completions in islice(reply_iterator, len(task_prompts))
            for completion in chat_completions
            for name in extract_predicates(get_reply_verb(chat) + completion.text, completion.finished)
        ]
        for task_prompts in prompts
    ]


def count_parameters(model: Model) -> int:
    parameter_count = 0
    for path in get_model_directory(model).glob("model*.safetensors"):
        with safe_open(path, "pt") as file:
            names = file.keys()
            parameter_count += sum(math.prod(file.get_slice(name).get_shape()) for name in names)
    return parameter_count
