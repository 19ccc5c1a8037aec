import random

from inference.runtime import get_base_models
from inference.training.config import get_hyperparameters
from inference.training.examples import Example, Split, load_general_tasks
from inference.training.rehearsal import load_rehearsal_tasks
from inference.training.snapshot import create_snapshot
from inference.training.splits import get_text_key
from inference.training.verifier import MAX_POOL_EXAMPLES, draw_epoch
from support.training import create_ticket_examples


def load_tasks(examples, previous_splits=None):
    return load_rehearsal_tasks(create_snapshot(examples, previous_splits), get_base_models().embedder)


def test_what_is_close_to_a_held_out_hypothesis_is_not_trained_on():
    examples = [Example("discusses volcanic eruptions", "Lava ran down the slope.", True)]
    trained, held_out = (
        {task.hypothesis for task in load_tasks(examples, {examples[0].hypothesis: split})[0]}
        for split in (Split.TRAIN, Split.TEST)
    )
    assert trained - held_out == {"is about volcanoes"}


def test_no_text_is_shared_with_the_general_set():
    training, validation, general = (
        {get_text_key(text) for task in tasks for text in task.positives + task.negatives}
        for tasks in (*load_tasks(create_ticket_examples()), load_general_tasks())
    )
    assert training and validation
    assert not general & (training | validation)


def test_rehearsal_grows_with_the_pool_and_never_outweighs_it():
    tasks, _ = load_tasks(create_ticket_examples())
    for examples in create_ticket_examples()[:6], create_ticket_examples() * 20:
        items = draw_epoch(examples, tasks, get_hyperparameters("verifier").rehearsal, random.Random(0))
        pool_count = sum(hypothesis == examples[0].hypothesis for (hypothesis, _), _ in items)
        assert 0 < len(items) - pool_count < pool_count <= MAX_POOL_EXAMPLES
