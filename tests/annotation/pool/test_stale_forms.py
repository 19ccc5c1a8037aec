import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.jobs.models import Job
from annotation.pool.models import Hypothesis, Idea, Sample
from annotation.pool.services.hypotheses import edit_hypothesis
from annotation.pool.services.ideas import decide_idea
from annotation.pool.services.samples import add_written_samples, edit_sample
from support.forms import get_form_data


@pytest.fixture
def client(client_as):
    return client_as("curator")


def test_stale_edit_keeps_the_newer_wording_and_contrast(client, sports, curator):
    url = reverse("pool:edit", args=[sports.pk])
    data = get_form_data(client.get(url), "text") | {"tags": "topic, mine"}
    edit_hypothesis(sports, curator, text="is about football", contrast="is about tennis")
    response = client.post(url, data)
    assert "was “is about cooking”, is now “is about tennis”" in response.text
    client.post(url, get_form_data(response, "text"))
    sports.refresh_from_db()
    assert (sports.text, sports.contrast, sports.tags) == (
        "is about football",
        "is about tennis",
        ["topic", "mine"],
    )


def test_stale_edit_of_a_replaced_hypothesis_names_its_replacement(client, sports, curator):
    add_written_samples(sports, ["Goal!"], curator, holds=True, vouched=True)
    url = reverse("pool:edit", args=[sports.pk])
    data = get_form_data(client.get(url), "text") | {"contrast": "is dull"}
    edit_hypothesis(sports, curator, text="is about football")
    assert "is now “is about football”" in client.post(url, data).text
    assert not Hypothesis.objects.filter(contrast="is dull").exists()


def test_stale_sample_edit_shows_the_newer_text_and_keeps_the_input(client, sports, curator):
    (sample,) = add_written_samples(sports, ["Gaol!"], curator, holds=True)
    data = get_form_data(client.get(sample.get_absolute_url()), "text") | {"text": "My edit"}
    edit_sample(sample, "Goal!", curator)
    response = client.post(sample.get_absolute_url(), data)
    assert "changed this sample to “Goal!”" in response.text and "My edit" in response.text
    assert [sample.text for sample in Sample.objects.filter_active()] == ["Goal!"]


def test_samples_are_not_vouched_for_under_a_wording_that_changed(client, sports, curator):
    url = reverse("pool:write", args=[sports.pk])
    data = get_form_data(client.get(url), "texts") | {"texts": "Goal!", "vouched": "on"}
    edit_hypothesis(sports, curator, text="is about chess")
    response = client.post(url, data)
    assert "is now “is about chess”" in response.text and not Sample.objects.exists()
    assert client.post(url, get_form_data(response, "texts")).status_code == 302


def test_stale_decision_does_not_overrule_a_rejection(client, curator):
    idea = Idea.objects.create(text="is about owls")
    data = get_form_data(client.get(reverse("pool:brainstorm")), "accept") | {"accept": "1"}
    decide_idea(idea, curator, accept=False)
    response = client.post(reverse("pool:decide", args=[idea.pk]), data, headers={"HX-Request": "true"})
    assert "is now “rejected”" in response.text and not Hypothesis.objects.exists()


def test_import_does_not_undo_an_edit_made_after_its_preview(client, sports, curator, run_jobs):
    file = SimpleUploadedFile("pool.csv", b"hypothesis,contrast\nis about sports,is about cooking\n")
    preview_url = client.post(reverse("pool:exchange"), {"file": file}).url
    run_jobs()
    edit_hypothesis(sports, curator, contrast="is dull")
    client.post(reverse("pool:confirm_import", args=[client.get(preview_url).context["upload"].pk]))
    (job,) = run_jobs(check=False)
    assert "changed the contrast to “is dull”" in job.error
    assert Hypothesis.objects.get().contrast == "is dull"


def test_repeated_brainstorm_starts_one_job(client, sports):
    url = reverse("pool:brainstorm")
    data = get_form_data(client.get(url), "count")
    assert [client.post(url, data).status_code for _ in range(2)] == [302, 302]
    assert Job.objects.count() == 1
