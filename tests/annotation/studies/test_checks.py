import pytest
from django.apps import apps
from django.db import connection

from annotation.pool.selectors.verified import iter_verified_samples
from annotation.registry.models import ModelVersion
from annotation.studies.models import Check
from annotation.voting.models import Question, Vote

LINK = "contains a link"


def test_a_check_requires_the_disclosure_notice(api_as, owner, study):
    response = api_as(owner).post("/api/checks/", {"study": study.pk, "description": LINK})
    assert "will be shown" in response.json()["detail"]
    assert not Check.objects.exists()


def test_the_form_redirects_without_a_description_parameter(client_as, owner, study):
    client, path = client_as(owner), f"/studies/{study.pk}/check/"
    assert "under a description" in client.get(path, follow=True).text
    assert "check “is short”" in client.get(path, {"description": "is short"}).text


def test_questions_are_shuffled_held_out_texts_in_a_pending_campaign(create_check, study, messages):
    check = create_check()
    assert check.campaign.status == "pending"
    held_out = study.parsed_result.groups[0].comparison.held_out_rows
    texts = list(check.texts.order_by("question"))
    for checked_text in texts:
        assert checked_text.question.subject["text"] in [
            messages[row][3] for row in held_out["a" if checked_text.is_target else "b"]
        ]
    target_flags = [checked_text.is_target for checked_text in texts]
    assert sum(target_flags) == 10
    assert target_flags not in (sorted(target_flags), sorted(target_flags, reverse=True))


@pytest.mark.parametrize("mode", ["single", "pairs"])
def test_verifier_scores_narrow_the_interval_of_the_votes(
    create_check, cast_votes, api_as, client_as, owner, study, mode
):
    check = create_check(mode=mode, count=30)
    assert api_as(owner).get(f"/api/checks/{check.pk}/").json()["people"]["combined"] is None
    cast_votes(check)
    people = api_as(owner).get(f"/api/checks/{check.pk}/").json()["people"]
    (low, high), votes_interval = people["combined"]["interval"], people["votes_alone"]["interval"]
    assert people["decided"] == 30
    assert 0.7 < low < 0.9 < high
    assert high - low < votes_interval[1] - votes_interval[0]
    figure = f"{people['combined']['accuracy']:.0%}"
    assert (
        f"People measured an accuracy of <b>{figure}" in client_as(owner).get(study.get_absolute_url()).text
    )
    assert figure in client_as(owner).get(check.get_absolute_url()).text


def test_only_the_campaign_of_an_earlier_check_can_be_reused(create_check, api_as, owner, study):
    first = create_check()
    assert create_check(campaign=first.campaign_id, mode="pairs").campaign == first.campaign
    default_campaign = type(first.campaign).objects.get(is_default=True)
    request = {
        "study": study.pk,
        "description": LINK,
        "notice_accepted": True,
        "campaign": default_campaign.pk,
    }
    assert api_as(owner).post("/api/checks/", request).status_code == 400


def test_promotion_requires_the_owners_consent_and_a_curator(create_check, cast_votes, api_as, owner):
    cast_votes(check := create_check())
    url, admin = f"/api/checks/{check.pk}", api_as("admin")
    assert "not agreed" in admin.post(f"{url}/promote/").json()["detail"]
    assert admin.post(f"{url}/consent/", {"given": True}).status_code == 403
    api_as(owner).post(f"{url}/consent/", {"given": True})
    assert api_as(owner).post(f"{url}/promote/").status_code == 403
    for _ in range(2):
        assert api_as("curator").post(f"{url}/promote/").status_code == 200

    samples = list(iter_verified_samples())
    assert len(samples) == 20
    assert all(
        sample.is_real_text and sample.hypothesis == LINK and sample.holds == ("www." in sample.text)
        for sample in samples
    )


def find_tables_containing(word):
    table_names = set()
    with connection.cursor() as cursor:
        for table in {model._meta.db_table for model in apps.get_models()}:
            cursor.execute(f'SELECT 1 FROM "{table}" t WHERE t::text LIKE %s', [f"%{word}%"])
            if cursor.fetchone():
                table_names.add(table)
    return table_names


@pytest.mark.parametrize("study_first", [False, True])
def test_deleting_a_data_set_leaves_no_text_but_keeps_votes_and_pay(
    create_check, cast_votes, api_as, owner, study, settings, study_first
):
    api = api_as(owner)
    cast_votes(promoted := create_check())
    create_check(mode="pairs")
    api.post(f"/api/checks/{promoted.pk}/consent/", {"given": True})
    api_as("curator").post(f"/api/checks/{promoted.pk}/promote/")
    assert find_tables_containing("zebra") >= {
        "studies_dataset",
        "studies_study",
        "voting_question",
        "pool_sample",
    }
    if study_first:
        assert api.delete(f"/api/studies/{study.pk}/").status_code == 204
        assert len(list(iter_verified_samples())) == 20

    assert api.delete(f"/api/datasets/{study.dataset_id}/").json() == {"trained_models": []}
    assert find_tables_containing("zebra") == set()
    assert not list(settings.MEDIA_ROOT.rglob("*.parquet"))
    assert [vote.pay for vote in Vote.objects.all()] == [1] * 20
    assert not Question.objects.filter(status="open").exists()


def test_deleting_lists_the_models_that_were_trained_on_it(client_as, owner, dataset):
    version = ModelVersion.objects.create(role="verifier", key="a", sources=[dataset.source])
    ModelVersion.objects.create(role="proposer", key="b", sources=["dataset:0"])
    client, url = client_as(owner), f"/datasets/{dataset.pk}/delete/"
    for page in (client.get(url), client.post(url, follow=True)):
        assert str(version) in page.text
        assert "proposer v" not in page.text
    assert client.get(url).status_code == 404
