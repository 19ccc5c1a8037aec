import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.jobs.models import Job
from annotation.pool.models import Hypothesis, Idea, Sample, Upload
from annotation.pool.services.hypotheses import add_hypothesis
from annotation.pool.services.samples import add_written_samples
from annotation.pool.services.starter import load_starter_pool

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def client(client_as, curator):
    return client_as(curator)


def test_adding_a_hypothesis_starts_its_generation(client):
    response = client.post(reverse("pool:add"), {"text": "Loves school", "count": 15}, follow=True)
    hypothesis = Hypothesis.objects.get()
    assert (hypothesis.forbidden_words, hypothesis.job.queue) == (["love", "school"], "models")
    assert "Generate samples for “loves school”" in response.text


def test_a_refused_hypothesis_keeps_what_was_typed(client, sports):
    response = client.post(reverse("pool:add"), {"text": sports.text, "contrast": "is dull", "count": 15})
    assert "already holds" in response.text and 'value="is dull"' in response.text


def test_bulk_action_applies_to_exactly_the_matches(client):
    load_starter_pool()
    client.post(reverse("pool:act_on_many") + "?tag=topic", {"action": "retire", "all_matching": "on"})
    assert set(Hypothesis.objects.filter(status="retired")) == set(Hypothesis.objects.filter(tags=["topic"]))


def test_an_import_changes_nothing_until_it_is_confirmed(client, run_jobs):
    file = SimpleUploadedFile("mine.csv", b"hypothesis,text,label\nis kind,Thanks,1\n")
    preview_url = client.post(reverse("pool:exchange"), {"file": file}).url
    assert "<progress" in client.get(preview_url).text
    run_jobs()
    response = client.get(preview_url)
    assert "Preview of mine.csv" in response.text and not Hypothesis.objects.exists()
    confirm = reverse("pool:confirm_import", args=[response.context["upload"].pk])
    (import_url,) = {client.post(confirm).url for _ in range(2)}
    assert len(run_jobs()) == 1
    assert "1 new samples" in client.get(import_url).text
    assert Sample.objects.get().source == "mine.csv" and not Upload.objects.exists()
    assert "no longer waiting" in client.post(confirm, follow=True).text


def test_a_preview_names_bad_rows_to_its_owner_alone(client, client_as, run_jobs):
    file = SimpleUploadedFile("mine.csv", b"hypothesis,text,label\nis kind,Thanks,2\n")
    preview_url = client.post(reverse("pool:exchange"), {"file": file}).url
    run_jobs()
    assert "mine.csv, line 2" in client.get(preview_url).text and not Upload.objects.exists()
    assert client_as("curator").get(preview_url).status_code == 404


def test_an_import_that_is_interrupted_after_its_commit_keeps_its_report(client, run_jobs):
    file = SimpleUploadedFile("p.csv", b"hypothesis,text,label\nis kind,Thanks,\nis rude,Go,\nis kind,Hi,1\n")
    assert client.post("/api/pool/import/", {"file": file, "background": True}).status_code == 202
    run_jobs()
    Job.objects.update(status="queued", result=None)
    assert run_jobs()[0].result["to_vote"] == 2
    subjects = Sample.objects.exclude(question=None).order_by("pk").values_list("text", "question__subject")
    assert list(subjects) == [
        ("Thanks", {"hypothesis": "is kind", "text": "Thanks"}),
        ("Go", {"hypothesis": "is rude", "text": "Go"}),
    ]


def test_texts_stay_text_on_every_page(client, curator):
    hypothesis = add_hypothesis(
        f"is {MARKUP}", curator, contrast=MARKUP, tags=[MARKUP], forbidden_words=[MARKUP]
    )
    (sample,) = add_written_samples(hypothesis, [MARKUP], curator, holds=True)
    Idea.objects.create(text=MARKUP)
    pk = [hypothesis.pk]
    pages = {
        "list": [],
        "samples": [],
        "brainstorm": [],
        "detail": pk,
        "edit": pk,
        "write": pk,
        "sample": [sample.pk],
    }
    for name, args in pages.items():
        text = client.get(reverse(f"pool:{name}", args=args)).text
        assert "&lt;img" in text and MARKUP not in text, name


@pytest.mark.parametrize(
    "query", ["q=%00", "status=nope", "label=nope", "before=x", f"before={10**30}", "q=%27%26!"]
)
def test_invalid_filters_cause_no_server_error(client, sports, query):
    for url in ("/pool/", "/pool/samples/", sports.get_absolute_url(), "/api/hypotheses/", "/api/samples/"):
        assert client.get(f"{url}?{query}").status_code in (200, 400)


@pytest.mark.parametrize("url", ["/pool/?q=is", "/pool/samples/?q=goal", "/api/hypotheses/", "/api/samples/"])
def test_lists_make_as_many_queries_for_many_rows_as_for_one(client, sports, curator, url):
    def count_queries():
        with CaptureQueriesContext(connection) as captured:
            assert client.get(url).status_code == 200
        return len(captured)

    add_written_samples(sports, ["Goal"], curator, holds=True)
    baseline_count = count_queries()
    for n in range(8):
        add_written_samples(
            add_hypothesis(f"is number {n}", curator), ["Goal", "Own goal"], curator, holds=True
        )
    assert count_queries() == baseline_count


def test_samples_are_paged_without_gaps(client, sports, curator):
    add_written_samples(sports, [f"Goal {n}" for n in range(60)], curator, holds=True, vouched=True)
    first = client.get("/pool/samples/").context
    second = client.get(f"/pool/samples/?before={first['older']}").context
    assert len({*first["samples"], *second["samples"]}) == 60 and second["older"] is None


def test_the_api_covers_a_hypothesis_from_entry_to_retirement(client):
    def send_request(method, url, **body):
        response = getattr(client, method)(f"/api/{url}", body, content_type="application/json")
        assert response.status_code < 300, response.text
        return response.json() if response.content else None

    created = send_request("post", "hypotheses/", text="is kind", count=5)
    pk = created["id"]
    assert (created["status"], send_request("get", f"jobs/{created['job']}/")["status"]) == (
        "generating",
        "queued",
    )
    assert send_request("post", "hypotheses/bulk/", action="stop", ids=[pk])["changed"] == 1
    assert send_request("patch", f"hypotheses/{pk}/", contrast="is cruel")["contrast"] == "is cruel"
    (sample,) = send_request("post", "samples/", hypothesis=pk, texts=["Thnaks"], vouched=True)["samples"]
    assert (sample["label"], sample["verified_by"]) == (True, "curator")
    edited = send_request("put", f"samples/{sample['id']}/", text="Thanks")
    assert edited["label"] is None
    send_request("delete", f"samples/{edited['id']}/")
    assert len(send_request("post", "hypotheses/bulk/", action="generate", ids=[pk])["jobs"]) == 1
    send_request("post", "hypotheses/bulk/", action="retire", ids=[pk])
    assert send_request("get", f"hypotheses/{pk}/history/")["results"][0]["what"] == "retired"
    assert send_request("post", "hypotheses/advice/", text="is kinder")["existing"]["id"] == pk


def test_the_api_previews_imports_and_exports(client):
    def upload_file(content, **fields):
        return client.post("/api/pool/import/", {"file": SimpleUploadedFile("p.csv", content), **fields})

    bad = b"hypothesis,text,label\nis kind,Thanks,2\n"
    assert "line 2" in upload_file(bad, preview=True).json()["row_errors"][0]
    assert upload_file(bad).status_code == 400
    assert upload_file(bad.replace(b"2", b"1")).json()["new_samples"] == 1
    assert b'"is kind","Thanks",1' in b"".join(client.get("/api/pool/export/?format=csv").streaming_content)
    assert "1 samples" in client.get("/api/pool/export/?card=true").text


def test_get_requests_show_new_verdicts_without_writing(client, sports, curator, vote):
    vote(add_written_samples(sports, ["Goal!"], curator, holds=True)[0], "yes")
    with CaptureQueriesContext(connection) as queries:
        assert client.get("/pool/?status=short").context["hypotheses"][0].positives == 1
        assert client.get("/pool/?status=voting").context["counts"].short == 1
        assert client.get(sports.get_absolute_url()).context["hypothesis"].status == "short"
        assert "Goal!" in client.get("/pool/samples/?label=positive").text
        assert client.get("/api/hypotheses/").json()["results"][0]["waiting"] == 0
        assert client.get(f"/api/hypotheses/{sports.pk}/").json()["positives"] == 1
    assert [query["sql"] for query in queries if "UPDATE" in query["sql"] and "pool_" in query["sql"]] == []


def test_a_bad_written_sample_is_named_by_its_line(client, sports):
    data = {"texts": "Goal!\r\n\r\n" + "long " * 5000, "holds": "yes"}
    assert "Line 3 (“long long" in client.post(reverse("pool:write", args=[sports.pk]), data).text
