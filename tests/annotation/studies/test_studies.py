"""Studies from upload to result, through the pages and the API."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.files import read_table
from annotation.studies.models import Dataset, Study
from inference.paths import get_fixtures_directory


def test_two_lists_of_texts_are_described_by_real_models(api_as, run_jobs):
    api, table = api_as("analyst"), read_table(get_fixtures_directory() / "examples" / "support_tickets.csv")
    group_a, group_b = (
        [text for _, team, _, text in table.iter_rows() if team == group_name]
        for group_name in ("delivery", "billing")
    )
    dataset = api.post("/api/datasets/", {"group_a": group_a, "group_b": group_b}).json()
    started = api.post("/api/studies/", {"dataset": dataset["id"], "effort": "quick", "top": 1}).json()
    assert (started["status"], started["result"]) == ("queued", None)
    run_jobs()

    (group,) = api.get(f"/api/studies/{started['id']}/").json()["result"]["groups"]
    best = group["descriptions"][0]
    assert best["accuracy"] > 0.75
    assert best["examples"]
    assert set(best["examples"]) <= set(group_a)
    assert "xsmall" in group["models"]["verifier"]


def test_two_files_are_compared_in_the_browser(page_as, messages, exact_rules_only, run_jobs, tmp_path):
    for name in ("spam", "ham"):
        (tmp_path / f"{name}.txt").write_text("\n".join(row[3] for row in messages if row[1] == name))
    page = page_as("analyst")
    page.goto("/datasets/upload/")
    page.get_by_label("File").set_input_files(tmp_path / "spam.txt")
    page.get_by_label("Texts to compare it with").set_input_files(tmp_path / "ham.txt")
    page.get_by_role("button", name="Upload").click()
    assert page.get_by_label("Describe", exact=True).input_value() == "spam.txt"
    page.get_by_role("button", name="Compare").click()
    page.wait_for_selector("progress")
    run_jobs()
    page.get_by_role("heading", name="contains a link").wait_for()
    assert "www." in page.locator("blockquote").first.inner_text()


def test_the_form_offers_the_values_of_the_chosen_column(client_as, owner, dataset):
    form = client_as(owner).get(f"/datasets/{dataset.pk}/?column=label").context["form"]
    assert form["text"].value() == "text"
    assert [value for value, _ in form.fields["a"].widget.choices] == ["spam", "ham"]


@pytest.mark.parametrize(
    ("study_type", "fields", "group"),
    [
        ("compare", {"column": "label", "a": " SPAM"}, "spam"),
        ("audit", {"column": "label"}, "spam"),
        ("shift", {"column": "year", "period": "auto"}, "2024"),
        ("score", {"column": "score"}, "high"),
    ],
)
def test_every_study_type_runs_from_its_form(
    client_as, owner, dataset, exact_rules_only, run_jobs, study_type, fields, group
):
    client = client_as(owner)
    started = client.post(f"/datasets/{dataset.pk}/?tool={study_type}", {"text": "text", **fields})
    run_jobs()
    group_result = Study.objects.get().parsed_result.groups[0]
    assert group_result.name.startswith(group)
    assert group_result.descriptions[0].share_a > 0.7
    assert group_result.descriptions[0].examples[0] in client.get(started.url).text


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"column": "missing", "a": "x"}, "Its columns are 'year', 'label'"),
        ({"column": "label", "a": "eggs"}, "Its values are 'spam', 'ham'"),
        ({"column": "label", "a": "spam", "b": "Spam"}, "Both groups"),
        ({"column": "4", "a": "x"}, "the same column"),
        ({"tool": "shift", "column": "label"}, "line 2: 'spam' is not a date"),
        ({"tool": "score", "column": "label"}, "line 2: 'spam' is not a number"),
        ({"tool": "audit", "column": "label", "k": 3}, "'audit' does not take 'k'"),
        ({"column": "label", "a": "spam", "unit": "year"}, "“spam” has 1 independent unit,"),
        ({"column": "label", "a": "spam", "pair": "score"}, "'score' occurs in both groups"),
        ({"column": "label", "a": "spam", "unit": "label"}, "the same column"),
        ({"column": "label", "other_text": "year"}, "either a second column"),
        ({"tool": "audit"}, "which column holds the label"),
        ({"tool": "clusters", "k": 200}, "need at least 800"),
    ],
)
def test_a_study_that_cannot_work_is_refused_before_it_is_queued(api_as, owner, dataset, fields, message):
    response = api_as(owner).post("/api/studies/", {"dataset": dataset.pk, **fields})
    assert response.status_code == 400
    assert message in response.json()["detail"]
    assert not Study.objects.exists()


def test_a_bad_second_file_stores_nothing(api_as, messages, build_csv_file, settings):
    files = {
        "file": build_csv_file(messages),
        "other_file": SimpleUploadedFile("b.jsonl", b'{"text": "a"}\n{"text"\n'),
    }
    response = api_as("analyst").post("/api/datasets/", files, format="multipart")
    assert response.status_code == 400
    assert "b.jsonl, line 2" in response.json()["detail"]
    assert not Dataset.objects.exists()
    assert not list(settings.MEDIA_ROOT.rglob("*.parquet"))


def test_a_user_hypothesis_is_added_to_the_result(api_as, owner, study, run_jobs):
    api = api_as(owner)
    for hypothesis in ("includes a URL", "contains an emoji"):
        assert api.post(f"/api/studies/{study.pk}/hypotheses/", {"hypothesis": hypothesis}).status_code == 202
    run_jobs()
    (group,) = api.get(f"/api/studies/{study.pk}/").json()["result"]["groups"]
    assert group["descriptions"][-1]["text"] == "includes a URL"
    assert group["unconfirmed"][-1]["text"] == "contains an emoji"


def test_every_row_is_scored_and_downloaded(api_as, owner, study, run_jobs, read_download, messages):
    api = api_as(owner)
    scoring = api.post("/api/scorings/", {"study": study.pk, "description": "contains a link"}).json()
    assert api.get(f"/api/scorings/{scoring['id']}/rows/").status_code == 400
    run_jobs()
    table = read_table(read_download(api.get(f"/api/scorings/{scoring['id']}/rows/")), "scores.csv")
    assert table.get_column("fits") == ["yes" if "www." in row[3] else "no" for row in messages]
    assert table.get_column("label") == [row[1] for row in messages]


def test_an_audit_exports_the_false_positives_of_a_shortcut(
    api_as, owner, dataset, exact_rules_only, run_jobs, read_download, messages
):
    api = api_as(owner)
    study = api.post("/api/studies/", {"dataset": dataset.pk, "tool": "audit", "column": "label"}).json()
    run_jobs()
    rows = read_table(read_download(api.get(f"/api/studies/{study['id']}/rows/")), "against.csv").iter_rows()
    expected = [(str(n), row[3]) for n, row in enumerate(messages, 1) if row[1] == "ham" and "www." in row[3]]
    assert expected
    assert [row[:2] for row in rows if row[3:] == ("contains a link", "spam")] == expected


def test_a_repeated_study_exports_the_same_descriptions(api_as, owner, study, run_jobs, read_download):
    api = api_as(owner)
    repeated_study = api.post(f"/api/studies/{study.pk}/repeat/").json()
    run_jobs()
    description_texts = [description.text for description in study.parsed_result.groups[0].tested]

    def download_export(export_format):
        return read_download(api.get(f"/api/studies/{repeated_study['id']}/export/?format={export_format}"))

    assert read_table(download_export("csv"), "a.csv").get_column("description") == description_texts
    assert json.loads(download_export("json"))["groups"][0]["descriptions"][0]["text"] == description_texts[0]
    assert b"contains a link" in download_export("html")


def test_user_text_is_escaped_on_the_page_and_in_the_report(
    client_as, owner, messages, build_csv_file, exact_rules_only, run_jobs, read_download
):
    client, tag = client_as(owner), "<img src=x onerror=alert(1)>"
    rows = [(year, f"{label}{tag}", score, f"{tag} {text}") for year, label, score, text in messages]
    dataset = client.post("/datasets/upload/", {"file": build_csv_file(rows), "name": tag}).url
    study = client.post(f"{dataset}?tool=audit", {"text": "text", "column": "label"}).url
    run_jobs()
    pages = [client.get(url).text for url in (dataset, study, "/studies/", "/datasets/")]
    for html in [*pages, read_download(client.get(f"{study}export/")).decode()]:
        assert "&lt;img" in html
        assert tag not in html
