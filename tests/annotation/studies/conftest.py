import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.studies.models import Check
from annotation.studies.services.datasets import upload_dataset
from annotation.studies.services.studies import start_study
from annotation.voting.services.campaigns import update_campaign
from annotation.voting.services.votes import record_vote
from inference.studies import defaults

WORDS = [a + b + c for a in "bdfgk" for b in "aeiu" for c in "lmprz"]


@pytest.fixture(autouse=True)
def _use_temporary_media_directory(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "media"
    local_storage = {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    settings.STORAGES = {**settings.STORAGES, "default": local_storage}


@pytest.fixture
def exact_rules_only(monkeypatch):
    """Restrict every study type to the exact-rule proposer, which loads no model."""
    for study_type, options in defaults._DEFAULTS.items():
        monkeypatch.setitem(defaults._DEFAULTS, study_type, {**options, "proposers": ("exact",)})


@pytest.fixture
def messages():
    """Rows of year, label, score and text. Most spam has a link; the score and the year follow the label."""
    rng = random.Random(0)
    rows = []
    for number in range(240):
        is_spam = number % 2 == 0
        link = [f"www.{rng.choice(WORDS)}.org"] if rng.random() < (0.85 if is_spam else 0.05) else []
        text = " ".join(["zebra", *rng.sample(WORDS, 6), *link])
        rows.append((2024 if is_spam else 2023, "spam" if is_spam else "ham", rng.random() + is_spam, text))
    return rows


@pytest.fixture
def build_csv_file():
    def build_file(rows, header="year,label,score,text", name="messages.csv"):
        return SimpleUploadedFile(
            name, "\n".join([header, *(",".join(map(str, row)) for row in rows)]).encode()
        )

    return build_file


@pytest.fixture
def owner(make_user):
    return make_user("analyst")


@pytest.fixture
def dataset(owner, messages, build_csv_file):
    return upload_dataset(owner, build_csv_file(messages))


@pytest.fixture
def study(dataset, owner, exact_rules_only, run_jobs):
    study = start_study(dataset, owner, {"column": "label", "a": "spam", "top": 20})
    run_jobs()
    study.refresh_from_db()
    return study


@pytest.fixture
def read_download():
    def read_content(response):
        assert response.status_code == 200, response.content
        return b"".join(response.streaming_content)

    return read_content


@pytest.fixture
def create_check(api_as, owner, study, run_jobs):
    def create_check(**fields):
        request = {
            "study": study.pk,
            "description": "contains a link",
            "count": 20,
            "notice_accepted": True,
            **fields,
        }
        response = api_as(owner).post("/api/checks/", request)
        assert response.status_code == 201, response.json()
        run_jobs()
        return Check.objects.get(pk=response.json()["id"])

    return create_check


@pytest.fixture
def cast_votes(make_user):
    """Return a function that opens a check's campaign and casts one correct, paid vote on each question."""

    def cast_votes(check, question_count=None):
        update_campaign(check.campaign, status="open", votes_per_question=1, pay_per_vote=1, budget=100)
        worker = make_user("crowdworker")
        for question in check.campaign.questions.all()[:question_count]:
            fits = {key: "www." in text for key, text in question.subject.items()}
            if "text" in fits:
                choice = "yes" if fits["text"] else "no"
            else:
                choice = "tie" if fits["first"] == fits["second"] else "first" if fits["first"] else "second"
            record_vote(question, worker, choice)

    return cast_votes
