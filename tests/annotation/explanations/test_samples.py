import pytest
from django.urls import reverse

from annotation.accounts.models import Role
from annotation.pool.models import Sample
from annotation.pool.services.hypotheses import add_hypothesis
from annotation.pool.services.samples import add_written_samples
from support.endpoints import run_endpoint

POSITIVES = [
    "The keeper saved a late penalty.",
    "She won the tennis final.",
    "We watched the football match.",
    "The coach praised his team.",
]
NEAR_MISSES = {
    "The keeper saved a late penalty.": "The banker saved a late payment.",
    "She won the tennis final.": "She won the court case.",
    "We watched the football match.": "We watched the weather forecast.",
}
PARAPHRASE = "The coach praised his football team."


@pytest.fixture
def sports(db, make_user):
    return add_hypothesis("is about sports", make_user(Role.CURATOR))


def test_a_curator_asks_why_a_sample_does_not_hold(sports, api_as, client_as, run_jobs):
    add_written_samples(sports, POSITIVES, None, holds=True, vouched=True)
    (private,) = add_written_samples(sports, ["Our Ann ran a race."], None, holds=True, vouched=True)
    Sample.objects.filter(pk=private.pk).update(source="dataset:1")
    (sample,) = add_written_samples(sports, ["The bank raised its interest rate."], None, holds=True)
    api, url = api_as(Role.CURATOR), f"/api/samples/{sample.pk}/explanation/"
    assert api.get(url).status_code == 404
    assert api_as(Role.ANALYST).post(url).status_code == 403
    assert api.post(url).status_code == 202
    run_jobs()
    result = api.get(url).data
    assert (result["outcome"], sorted(result["instantiations"])) == ("explained", sorted(POSITIVES))
    assert result["plausibility"] < 0.5
    assert POSITIVES[0] in client_as(Role.CURATOR).get(reverse("explanations:sample", args=[sample.pk])).text


def test_near_misses_are_edits_of_verified_positives_and_go_to_voting(sports, api_as, run_jobs, monkeypatch):
    def edit_last_positive(request):
        positive = max(POSITIVES, key=request.prompt.rfind)
        return NEAR_MISSES.get(positive, PARAPHRASE)

    api, url = api_as(Role.CURATOR), f"/api/hypotheses/{sports.pk}/near-misses/"
    assert api.post(url).status_code == 400
    add_written_samples(sports, POSITIVES, None, holds=True, vouched=True)
    # With this prompt style, the real verifier filters the edits.
    monkeypatch.setenv("DIFFERENTIA_GENERATOR_PROMPT_STYLE", "small")
    with run_endpoint(edit_last_positive) as server:
        server.configure_roles(monkeypatch, "generator")
        assert api.post(url).status_code == 202
        run_jobs()
    edits = Sample.objects.annotate_labels().filter(kind=Sample.Kind.NEAR_MISS)
    assert {edit.parent.text: edit.text for edit in edits} == NEAR_MISSES
    for edit in edits:
        assert (edit.label, edit.question.subject["text"]) == (None, edit.text)
