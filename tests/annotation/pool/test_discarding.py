import pytest
from django.urls import reverse

from annotation.pool.models import Hypothesis, Sample
from annotation.pool.selectors.search import search_samples
from annotation.pool.services.hypotheses import edit_hypothesis, retire_hypotheses
from annotation.pool.services.samples import (
    add_samples,
    add_written_samples,
    discard_sample,
    edit_sample,
    restore_sample,
)
from annotation.voting.models import Question
from annotation.voting.services.campaigns import update_campaign
from annotation.voting.services.review import review_question
from inference.errors import InputError
from support.forms import get_form_data
from support.voting import make_campaign


def get_labels():
    return {sample.text: (sample.label, sample.verified_by) for sample in search_samples()}


def get_open_subjects():
    return [
        tuple(subject.values())
        for subject in Question.objects.filter(status="open").values_list("subject", flat=True)
    ]


@pytest.fixture
def voted_sample(sports, curator, vote):
    (sample,) = add_written_samples(sports, ["Goal!"], curator, holds=True)
    vote(sample, "yes")
    return sample


def test_page_discards_and_restores_a_sample_with_its_verdict(voted_sample, client_as, curator):
    client = client_as(curator)
    response = client.post(reverse("pool:discard_sample", args=[voted_sample.pk]), follow=True)
    assert "This sample is discarded" in response.text and get_labels() == {}
    assert "Goal!" in client.get("/pool/samples/?label=discarded").text
    client.post(reverse("pool:restore_sample", args=[voted_sample.pk]), get_form_data(response, "restore"))
    assert get_labels() == {"Goal!": (True, "crowd")}
    assert Hypothesis.objects.get().positives == 1


def test_api_restores_a_deleted_sample(voted_sample, api_as, curator):
    api, url = api_as(curator), f"/api/samples/{voted_sample.pk}/"
    api.delete(url)
    assert [row["id"] for row in api.get("/api/samples/?label=discarded").data["results"]] == [
        voted_sample.pk
    ]
    assert [api.post(f"{url}restore/").data["label"] for _ in range(2)] == [True, True]
    assert api.get(url).status_code == 200


def test_writing_a_discarded_text_restores_it(voted_sample, sports, curator):
    discard_sample(voted_sample, curator)
    assert add_written_samples(sports, ["Goal!"], curator, holds=True) == [voted_sample]
    assert get_labels() == {"Goal!": (True, "crowd")}


def test_a_generated_copy_does_not_restore_a_discarded_text(voted_sample, sports, curator):
    discard_sample(voted_sample, curator)
    assert add_samples(sports, [Sample(text="Goal!", kind="positive", origin="model")]) == []
    assert get_labels() == {}


@pytest.mark.parametrize(("vouched", "expected"), [(True, (False, "curator")), (False, (None, ""))])
def test_a_mistaken_label_is_replaced_when_the_text_is_written_again(sports, curator, vouched, expected):
    (sample,) = add_written_samples(sports, ["Stew"], curator, holds=True, vouched=True)
    discard_sample(sample, curator)
    add_written_samples(sports, ["Stew"], curator, holds=False, vouched=vouched)
    assert get_labels() == {"Stew": expected}
    assert len(get_open_subjects()) == (0 if vouched else 1)


def test_editing_a_sample_and_back_restores_its_verdict(voted_sample, curator):
    edited = edit_sample(voted_sample, "Own goal!", curator)
    assert edit_sample(edited, "Goal!", curator) == voted_sample
    assert get_labels() == {"Goal!": (True, "crowd")} and get_open_subjects() == []


def test_a_sample_restored_after_rewording_is_asked_in_the_new_wording(sports, curator):
    (sample,) = add_written_samples(sports, ["Goal!"], curator, holds=True)
    discard_sample(sample, curator)
    edit_hypothesis(sports, curator, text="is about football")
    restore_sample(sample, curator)
    assert [set(subject) for subject in get_open_subjects()] == [{"is about football", "Goal!"}]


def test_a_sample_discarded_in_the_review_gets_a_new_question(voted_sample, sports, curator):
    review_question(voted_sample.question, curator, "discard")
    add_written_samples(sports, ["Goal!"], curator, holds=True)
    assert get_labels() == {"Goal!": (None, "")} and len(get_open_subjects()) == 1


def test_a_restored_sample_leaves_a_closed_campaign(sports, curator):
    campaign = make_campaign()
    (sample,) = add_written_samples(sports, ["Goal!"], curator, holds=True, campaign=campaign)
    discard_sample(sample, curator)
    update_campaign(campaign, status="closed")
    restore_sample(sample, curator)
    assert Question.objects.get(status="open").campaign.is_default


def test_a_retired_hypothesis_refuses_restoring_its_samples(voted_sample, curator):
    discard_sample(voted_sample, curator)
    retire_hypotheses(Hypothesis.objects.all(), curator)
    with pytest.raises(InputError, match="is retired"):
        restore_sample(voted_sample, curator)
