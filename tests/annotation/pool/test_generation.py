import pytest

from annotation.jobs.execution import run_job, wait_for_job
from annotation.jobs.models import Job
from annotation.jobs.services import cancel_job, retry_job
from annotation.pool import sample_generation
from annotation.pool.models import Hypothesis, Idea, Sample
from annotation.pool.selectors.search import search_hypotheses
from annotation.pool.selectors.verified import iter_verified_samples
from annotation.pool.services.advice import request_advice
from annotation.pool.services.counters import refresh_stale_counters
from annotation.pool.services.generation import MAX_RETRY_COUNT, retry_generation, start_generation
from annotation.pool.services.hypotheses import add_hypothesis, edit_hypothesis
from annotation.pool.services.ideas import decide_idea, start_brainstorm
from annotation.pool.services.samples import add_samples, add_written_samples
from annotation.pool.services.starter import load_starter_pool
from annotation.voting.models import Question, Vote
from inference.errors import InputError
from inference.generation.results import GenerationResult

OTHER_POSITIVES = {
    "is about banking": "Interest rates rose again in March.",
    "is a recipe": "Simmer the lentils for twenty minutes.",
    "reports a fault": "The printer is out of toner.",
    "is about gardening": "My aunt grows roses.",
    "is about the weather": "Snow closed the mountain road.",
    "is about music": "The violinist played a sonata.",
    "is about medicine": "The vaccine is given in two doses.",
    "makes a request": "Please send the invoice by Friday.",
    "reports good news": "Our striker scored twice and we won the football cup.",
}


def to_queryset(hypothesis):
    return Hypothesis.objects.filter(pk=hypothesis.pk)


def test_samples_of_both_kinds_go_to_voting_and_no_score_counts_as_a_vote(sports, curator):
    (job,) = start_generation(to_queryset(sports), curator, 3)
    assert search_hypotheses().get().status == "generating"
    with pytest.raises(InputError, match="already generating"):
        start_generation(to_queryset(sports), curator, 3)
    assert wait_for_job(job).result["samples"] == Question.objects.count()
    assert {sample.kind for sample in sports.samples.all()} == {"positive", "contrast"}
    assert search_hypotheses().get().status == "voting"
    assert not Vote.objects.exists() and not list(iter_verified_samples())


def test_disputed_samples_have_priority_and_the_rest_are_shuffled(sports):
    scores = [("positive", 0.95), ("contrast", 0.02)] * 20 + [("positive", 0.6), ("contrast", 0.9)]
    add_samples(
        sports,
        [Sample(text=f"Text {n}", kind=kind, verifier_score=score) for n, (kind, score) in enumerate(scores)],
    )
    first, second, *rest = sports.samples.order_by("-question__priority")
    assert (first.text, second.text) == ("Text 41", "Text 40")
    assert {sample.kind for sample in rest[:20]} == {"positive", "contrast"}


def test_a_cancelled_job_keeps_what_it_finished_and_resumes_after_it(sports, curator, monkeypatch):
    monkeypatch.setattr(sample_generation, "HYPOTHESES_PER_BATCH", 1)
    rain = add_hypothesis("is about rain", curator, tags=["topic"])
    (job,) = start_generation(Hypothesis.objects.all(), curator, 2)
    run_job(
        job.pk,
        lambda fraction, message: cancel_job(job) if fraction >= 0.5 and sports.samples.exists() else None,
    )
    finished = list(sports.samples.all())
    assert finished and not rain.samples.exists()
    assert list(search_hypotheses(status="new")) == [rain]
    retry_job(job)
    wait_for_job(job)
    assert list(sports.samples.all()) == finished and rain.samples.exists()


def test_samples_are_regenerated_if_the_wording_changes_during_the_job(sports, curator):
    (job,) = start_generation(to_queryset(sports), curator, 1)
    run_job(
        job.pk, lambda fraction, message: fraction or edit_hypothesis(sports, curator, text="is about tennis")
    )
    assert {question.topic for question in Question.objects.all()} == {"is about tennis"}
    assert to_queryset(sports).get().rounds == 1


def test_without_a_contrast_negatives_are_borrowed_filtered_and_marked_inferred(curator):
    for text, sample in OTHER_POSITIVES.items():
        add_written_samples(add_hypothesis(text, curator), [sample], curator, holds=True, vouched=True)
    football = add_hypothesis("is about football", curator)
    add_written_samples(football, ["The football match ended in a draw."], curator, holds=True, vouched=True)
    (job,) = start_generation(to_queryset(football), curator, 9)
    to_queryset(football).update(target_positive_count=0)
    wait_for_job(job)
    borrowed = football.samples.filter(kind="contrast")
    assert {sample.text for sample in borrowed} == set(list(OTHER_POSITIVES.values())[:-1])
    assert borrowed.filter(question__isnull=False).count() >= 5
    inferred = {row.text for row in iter_verified_samples() if row.inferred}
    assert inferred and inferred == {sample.text for sample in borrowed.filter(question=None)}


def test_generation_is_retried_up_to_the_limit(sports, curator, vote, client_as):
    add_written_samples(sports, [f"Goal {n}" for n in range(4)], curator, holds=True, vouched=True)
    add_written_samples(sports, [f"Stew {n}" for n in range(5)], curator, holds=False, vouched=True)
    assert retry_generation() == []
    to_queryset(sports).update(retries_remaining=MAX_RETRY_COUNT)
    while jobs := retry_generation():
        wait_for_job(jobs[0])
        for sample in sports.samples.filter(question__status="open"):
            assert sample.kind == "positive"
            vote(sample, "no")
        refresh_stale_counters()
    assert Job.objects.count() == MAX_RETRY_COUNT
    assert "write some" in client_as(curator).get(sports.get_absolute_url()).text


def test_advice_finds_a_near_duplicate_and_a_contrast(sports, curator):
    advice = request_advice("Is more about sport.", curator)
    assert (advice.without_comparatives, advice.forbidden_words) == ("is about sport", ["sport"])
    assert [
        match["text"] for match in wait_for_job(advice.near_duplicates_job).result["near_duplicates"]
    ] == [sports.text]
    assert "is rude" in wait_for_job(request_advice("is polite", curator).contrasts_job).result["contrasts"]


def test_brainstormed_ideas_are_new_and_join_the_pool_as_model_written(curator):
    load_starter_pool()
    wait_for_job(start_brainstorm(curator, 8, "topic"))
    first, second, *_ = Idea.objects.all()
    assert not Hypothesis.objects.filter(text__in=Idea.objects.values("text"))
    assert decide_idea(first, curator, accept=True).hypothesis.origin == "model"
    assert decide_idea(second, curator, accept=False).hypothesis is None


def test_the_generator_is_shown_verified_positives_but_never_a_data_sets_texts(sports, curator):
    add_written_samples(sports, ["Goal!"], curator, holds=True, vouched=True)
    add_written_samples(sports, ["Not yet voted on"], curator, holds=True)
    secret = Sample(text="Secret", kind="real", origin="real", given_label=True, given_by="crowd")
    add_samples(sports, [secret])
    (request,) = sample_generation._build_requests(sports, can_borrow=True, models=None, seed=0)
    assert GenerationResult(request).select_examples() == ["Goal!"]
