import random

from annotation.labelling.services.projects import set_pool_consent
from annotation.training.services.snapshots import create_pool_snapshot
from inference.training.examples import Split
from inference.training.verifier import draw_epoch
from support.labelling import get_true_answer, submit_answers_until_finished


def test_verdicts_reach_the_verifiers_batches_with_their_real_negatives(make_project, owner):
    project = make_project(training_budget=40)
    set_pool_consent(project, owner, True)
    submit_answers_until_finished(project, [owner])

    snapshot, sources = create_pool_snapshot()
    rows = [row for part_rows in snapshot.splits.values() for row in part_rows]
    items = project.codes.get().items.filter(is_audit=False)
    assert {row.text for row in rows} == {item.question.subject["text"] for item in items}
    assert all(row.real and not row.inferred for row in rows) and sources == [project.dataset.source]
    batch_items = draw_epoch(snapshot.splits[Split.TRAIN], [], 0, random.Random(0))
    assert {(get_true_answer(*pair), holds) for pair, holds in batch_items} == {("yes", True), ("no", False)}
