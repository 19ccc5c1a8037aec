import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.explanations.models import Batch, Judgement, Judging, SampleExplanation
from annotation.explanations.services.samples import start_near_misses
from annotation.pool.models import Hypothesis, Sample
from annotation.pool.selectors.verified import get_verified_samples, iter_verified_samples
from annotation.pool.services.samples import add_near_misses, add_written_samples, edit_sample
from annotation.pool.services.sending import send_to_campaign
from annotation.pool.services.verdicts import add_campaign_verdicts, set_pool_consent
from annotation.voting.models import Question
from annotation.voting.services.campaigns import create_private_campaign, update_campaign
from annotation.voting.services.votes import record_vote
from inference.errors import InputError
from support.forms import get_form_data
from support.voting import make_campaign, make_questions
from support.voting import record_votes as cast_votes


@pytest.fixture
def campaign(db):
    return make_campaign()


def get_open_texts(campaign):
    return sorted(question.subject["text"] for question in campaign.questions.filter(status="open"))


def set_consent(campaign, has_consent):
    return set_pool_consent(campaign.questions.all(), source="dataset:1", has_consent=has_consent, user=None)


def test_sending_moves_open_samples_without_votes(sports, curator, campaign, vote, make_user, api_as):
    decided, started, _ = add_written_samples(sports, ["Decided", "Started", "Open"], curator, holds=True)
    vote(decided, "yes")
    record_vote(started.question, make_user(), "yes")
    body = {"action": "send", "ids": [sports.pk], "campaign": campaign.pk}
    responses = [api_as(curator).post("/api/hypotheses/bulk/", body).data for _ in range(2)]
    assert [(data["changed"], data["sent_samples"]) for data in responses] == [(1, 1), (0, 0)]
    assert get_open_texts(started.question.campaign) == ["Started"]
    assert campaign.questions.get().author == curator

    vote(Sample.objects.get(text="Open"), "no")
    assert [(row.text, row.holds) for row in iter_verified_samples()] == [("Decided", True), ("Open", False)]
    add_written_samples(sports, ["Later"], curator, holds=True)
    assert get_open_texts(campaign) == ["Later"]


def test_sending_moves_started_samples_out_of_a_closed_campaign(sports, curator, campaign, make_user):
    (sample,) = add_written_samples(sports, ["Started"], curator, holds=True, campaign=campaign)
    record_vote(sample.question, make_user(), "yes")
    update_campaign(campaign, status="closed")
    assert send_to_campaign(Hypothesis.objects.all(), make_campaign(), curator) == (1, 1)


def test_campaign_page_sends_matching_samples(sports, curator, campaign, client_as):
    add_written_samples(sports, ["Goal!"], curator, holds=True)
    client, url = client_as("admin"), reverse("pool:campaign", args=[campaign.pk])
    assert "No hypothesis" in client.post(url, {"tag": "style"}).text
    assert "Samples sent there: 1" in client.post(url, {"tag": "topic"}, follow=True).text
    assert get_open_texts(campaign) == ["Goal!"]


@pytest.mark.parametrize("background", [False, True])
def test_import_uses_the_chosen_campaign(sports, campaign, api_as, run_jobs, background):
    file = SimpleUploadedFile("pool.csv", b"hypothesis,text\nis about sports,Goal!\nis kind,Thanks\n")
    body = {"file": file, "campaign": campaign.pk, "background": background}
    assert api_as("curator").post("/api/pool/import/", body, format="multipart").status_code < 300
    run_jobs()
    assert get_open_texts(campaign) == ["Goal!", "Thanks"] and Question.objects.count() == 2


def test_private_campaign_takes_no_samples(sports, curator, make_user, api_as):
    campaign = create_private_campaign("Mine", make_user("analyst"))
    body = {"hypothesis": sports.pk, "texts": ["Goal!"], "campaign": campaign.pk}
    assert api_as(curator).post("/api/samples/", body).status_code == 400


def test_imported_questions_reach_the_pool_and_leave_it(sports, campaign, make_user, api_as):
    workers = [make_user(), make_user()]
    earlier, later = make_questions(campaign, 2, "Is about sports.")
    make_questions(campaign, 1, "is about Sports")
    make_questions(campaign, 3, gold_answer="yes")
    cast_votes(earlier, workers, "yes", "yes")
    api, url = api_as("admin"), f"/api/pool/campaigns/{campaign.pk}/verdicts/"
    assert api_as("curator").post(url).status_code == 403
    assert api.post(url).data == {"added_samples": 2, "unmatched_hypotheses": ["is about Sports"]}
    assert api.post(url).data["added_samples"] == 0
    cast_votes(later, workers, "no", "no")
    assert [(row.holds, row.is_real_text) for row in iter_verified_samples()] == [(True, True), (False, True)]

    assert api.delete(url).status_code == 204
    earlier.refresh_from_db()
    assert not Sample.objects.exists() and (earlier.verdict, earlier.subject["text"]) == ("yes", "Text 0")


def test_campaign_page_adds_verdicts(sports, campaign, client_as):
    make_questions(campaign, 2)
    response = client_as("admin").get(reverse("pool:campaign", args=[campaign.pk]))
    url = reverse("pool:campaign_verdicts", args=[campaign.pk])
    response = response.client.post(url, get_form_data(response, "add"), follow=True)
    assert "The pool holds 2 samples" in response.text


def test_questions_that_were_sent_to_label_studio_reach_the_pool(sports, campaign):
    (question,) = make_questions(campaign, 1)
    project = campaign.label_studio_projects.create(kind=question.kind, choices=["yes", "no"])
    project.tasks.create(question=question, key="key")
    assert add_campaign_verdicts(campaign, None) == 1


def test_questions_of_another_app_need_their_owners_consent(sports, curator, campaign):
    claimed, free = make_questions(campaign, 2)
    batch = Batch.objects.create(owner=curator, method="ranked", instantiations=1, seed=0)
    judging = Judging.objects.create(batch=batch, statements=1, campaign=campaign)
    Judgement.objects.create(judging=judging, question=claimed, swapped=False)
    assert add_campaign_verdicts(campaign, None) == 1
    assert Sample.objects.get().question == free


def test_consent_adds_verdicts_under_their_exact_wording(sports, campaign, make_user):
    (question,) = make_questions(campaign, 1, "is about Sports", expected_answer="yes")
    assert [set_consent(campaign, True), set_consent(campaign, True)] == [1, 0]
    record_vote(question, make_user(), "yes")
    if not get_verified_samples().exists():  # One question in ten gets a second opinion.
        record_vote(question, make_user(), "yes")
    question.refresh_from_db()
    (sample,) = get_verified_samples()
    assert (sample.hypothesis.text, sample.verified_by) == ("is about Sports", question.decided_by)


def test_withdrawing_consent_removes_every_copy(sports, curator, campaign):
    (question,) = make_questions(campaign)
    set_consent(campaign, True)
    real = Sample.objects.get()
    (near_miss,) = add_near_misses(real, ["Secret edit"], written_by="model")
    edit_sample(near_miss, "Secret edits", curator)
    send_to_campaign(Hypothesis.objects.all(), make_campaign(), curator)
    (other,) = add_written_samples(sports, ["Stew"], curator, holds=False)
    SampleExplanation.objects.create(sample=other, explanation="Unlike Text 0").positives.add(real)

    assert set_consent(campaign, False) == 3
    assert list(Sample.objects.all()) == [other] and not SampleExplanation.objects.exists()
    assert "Secret" not in str(list(Question.objects.values()))
    assert add_near_misses(real, ["Secret, but late"], written_by="model") == []
    question.refresh_from_db()
    assert (question.status, question.subject["text"]) == ("open", "Text 0")


def test_a_text_from_a_private_campaign_never_reaches_other_voters(
    sports, curator, make_user, api_as, client_as
):
    owner = make_user("analyst")
    campaign = create_private_campaign("Solo", owner)
    (question,) = make_questions(campaign)
    record_vote(question, owner, "yes")
    set_consent(campaign, True)
    (sample,) = get_verified_samples()

    response = api_as(curator).put(f"/api/samples/{sample.pk}/", {"text": f"{sample.text}."})
    assert response.status_code == 400 and "would show it to voters" in response.text
    with pytest.raises(InputError, match="that voters may see"):
        start_near_misses(sample.hypothesis, curator)
    assert add_near_misses(sample, [f"Not {sample.text}"], written_by="model") == []
    assert list(Question.objects.all()) == [question]
    for user, has_link in ((curator, False), ("admin", True)):
        assert ("See its votes" in client_as(user).get(sample.get_absolute_url()).text) == has_link
