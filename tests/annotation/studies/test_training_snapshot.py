import random

from annotation.pool.models import Sample
from annotation.studies.services.checks import promote_check, set_consent
from annotation.training.services.snapshots import create_pool_snapshot
from inference.training.examples import Split
from inference.training.verifier import draw_epoch


def test_a_checks_verdicts_are_trained_on_beside_written_samples(create_check, cast_votes, owner, make_user):
    cast_votes(check := create_check(count=40))
    set_consent(check, owner, True)
    hypothesis = promote_check(check, make_user("curator"))
    written_text = "Visit www.example.org for more."
    Sample.objects.create(
        hypothesis=hypothesis,
        text=written_text,
        kind="positive",
        origin="model",
        given_label=True,
        given_by="curator",
    )

    snapshot, _ = create_pool_snapshot()
    real_texts = {row.text for rows in snapshot.splits.values() for row in rows if row.real}
    assert real_texts == {question.subject["text"] for question in check.get_questions()}
    labels = {
        text: holds for (_, text), holds in draw_epoch(snapshot.splits[Split.TRAIN], [], 0, random.Random(0))
    }
    assert labels.pop(written_text) is True
    assert {("www." in text, holds) for text, holds in labels.items()} == {(True, True), (False, False)}
