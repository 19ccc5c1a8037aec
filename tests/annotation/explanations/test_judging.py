import pytest
from django.urls import reverse

from annotation.accounts.models import Role
from annotation.explanations.selectors import compute_fleiss_kappa, summarize_votes
from annotation.explanations.services.batches import delete_batch, start_batch
from annotation.explanations.services.judgings import create_judging_questions, start_judging
from annotation.jobs.models import Job
from annotation.voting.models import Campaign, Question
from annotation.voting.services.votes import record_vote
from inference.explain.results import Explanation, Method, Outcome, Statement

STATEMENT = Statement("A dog sleeps on a sofa.", "A dog runs across a green field.")


def build_explanation(text, method, instantiations=()):
    statement_fields = (STATEMENT.text, STATEMENT.premise, False)
    return Explanation(*statement_fields, Outcome.EXPLAINED, text, list(instantiations), [], method, {})


BATCH_RESULT = build_explanation(
    "Running is not sleeping.", Method.IN_CONTEXT, ["A dog runs.", "A dog is outside."]
)
OTHER_RESULT = build_explanation("Dogs are animals.", Method.NO_HINT)


@pytest.fixture
def batch(db, make_user):
    batch = start_batch(make_user(Role.ANALYST), statements=[STATEMENT], method="in-context")
    batch.items.update(result=BATCH_RESULT.to_dict())
    Job.objects.update(status="done")
    batch.job.refresh_from_db()
    return batch


def test_an_analysts_judging_asks_seven_questions_and_waits_for_approval(batch, api_as, run_jobs):
    api = api_as(batch.owner)
    url = f"/api/explanations/{batch.pk}/judge/"
    assert api.post(url, {"other_method": "in-context"}).status_code == 400
    pk = api.post(url, {"other_method": "no-hint"}).data["id"]
    run_jobs()
    judging = api.get(f"/api/judgings/{pk}/").data
    assert [row["questions"] for row in judging["criteria"]] == [1] * 7
    assert Campaign.objects.get(pk=judging["campaign"]).status == Campaign.Status.PENDING


def test_votes_are_credited_to_the_method_whichever_side_it_was_shown_on(batch, make_user, client_as):
    judging = start_judging(batch, make_user(Role.ADMIN), "no-hint", statements=15, votes=2)
    create_judging_questions(judging, [(BATCH_RESULT, OTHER_RESULT)] * 15)
    questions = Question.objects.filter(kind="preference")
    assert {question.subject["first"] for question in questions} == {
        BATCH_RESULT.explanation,
        OTHER_RESULT.explanation,
    }
    assert not any("hint" in str(question.subject) for question in questions)
    worker = make_user(Role.CROWDWORKER)
    for question in questions:
        record_vote(
            question, worker, "first" if question.subject["first"] == BATCH_RESULT.explanation else "second"
        )

    preference = summarize_votes(judging)[0]
    assert (preference.shares, preference.votes) == ({"in-context": 1, "tie": 0, "no-hint": 0}, 15)
    assert "100%" in client_as(batch.owner).get(reverse("explanations:judging", args=[judging.pk])).text


def test_deleting_a_batch_takes_its_texts_out_of_voting(batch):
    create_judging_questions(
        start_judging(batch, batch.owner, "no-hint", statements=1, votes=3), [(BATCH_RESULT, OTHER_RESULT)]
    )
    delete_batch(batch)
    assert [question.subject for question in Question.objects.all()] == [{}] * 7
    assert not Job.objects.filter_unfinished().exists()
    assert Question.objects.first().campaign.status == Campaign.Status.CLOSED


def test_judging_waits_for_the_whole_batch(batch, api_as):
    Job.objects.update(status="running")
    assert "Wait" in api_as(batch.owner).post(f"/api/explanations/{batch.pk}/judge/", {}).data["detail"]


def test_fleiss_kappa():
    # Observed agreement 2/3, and 1/2 by chance.
    rows = [[3, 0], [0, 3], [2, 1], [1, 2]]
    assert compute_fleiss_kappa(rows) == pytest.approx(1 / 3)
    assert compute_fleiss_kappa([*rows, [1, 0]]) == pytest.approx(1 / 3)
    assert (
        compute_fleiss_kappa([[1, 0], [0, 1]])
        is compute_fleiss_kappa([[3, 0]])
        is compute_fleiss_kappa([])
        is None
    )
