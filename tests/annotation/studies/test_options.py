"""Every interface takes the same options, and stored studies keep working."""

import inspect
import json
from pathlib import Path

import pytest
from typer.main import get_command

import differentia
from annotation.files import read_table
from annotation.studies.core.config import CONFIG_CLASSES
from annotation.studies.forms import StudyForm
from annotation.studies.models import Study
from annotation.studies.selectors.model_calls import estimate_scoring_calls, estimate_study_calls
from annotation.studies.serializers.studies import NewStudySerializer
from annotation.studies.services.datasets import upload_dataset
from annotation.studies.services.studies import start_study
from differentia.cli.main import build_app
from support.forms import get_form_data

COMMON_OPTIONS = {"top", "both", "effort", "seed", "goal", "margin", "method", "hypotheses"}
COMMON_OPTIONS |= {"sentences", "unit", "pair", "deduplicate"}


@pytest.fixture
def run_study(api_as, owner, exact_rules_only, run_jobs):
    def start_and_run(dataset, **parameters):
        response = api_as(owner).post("/api/studies/", {"dataset": dataset.pk, **parameters})
        assert response.status_code == 201, response.json()
        run_jobs()
        return Study.objects.get(pk=response.json()["id"])

    return start_and_run


@pytest.fixture
def score_rows(api_as, owner, run_jobs, read_download):
    def get_scored_rows(study, description):
        api = api_as(owner)
        scoring = api.post("/api/scorings/", {"study": study.pk, "description": description}).json()
        run_jobs()
        table = read_table(read_download(api.get(f"/api/scorings/{scoring['id']}/rows/")), "scores.csv")
        return [dict(zip(table.columns, row, strict=True)) for row in table.iter_rows()]

    return get_scored_rows


def find_description(group_result, text):
    return next(description for description in group_result.tested if description.text == text)


@pytest.mark.parametrize("study_type", CONFIG_CLASSES)
def test_the_form_the_api_the_command_and_the_function_take_the_same_options(dataset, study_type):
    name = "describe" if study_type in ("compare", "score") else study_type
    flags = {flag for option in get_command(build_app()).commands[name].params for flag in option.opts}
    assert flags >= {f"--{option.replace('hypotheses', 'hypothesis')}" for option in COMMON_OPTIONS}
    assert flags >= {"--encoding", "--header-rows", "--sheet", "--roles", "--label-separator"}
    assert inspect.signature(getattr(differentia, name)).parameters.keys() >= COMMON_OPTIONS
    assert StudyForm(dataset, study_type).fields.keys() >= COMMON_OPTIONS
    assert NewStudySerializer().fields.keys() >= COMMON_OPTIONS


def test_the_form_and_the_api_store_the_same_config(client_as, owner, dataset, run_study):
    client, url = client_as(owner), f"{dataset.get_absolute_url()}?tool=shift"
    form_data = get_form_data(client.get(url), "margin")
    client.post(
        url, form_data | {"margin": "0.95", "hypotheses": "includes a URL\r\n\r\n", "deduplicate": "on"}
    )
    options = {"margin": 0.95, "hypotheses": ["includes a URL"], "deduplicate": True}
    api_study = run_study(dataset, tool="shift", column="year", **options)
    form_study = Study.objects.exclude(pk=api_study.pk).get()
    assert (form_study.settings, form_study.options) == (api_study.settings, options)
    group_result = form_study.parsed_result.groups[0]
    assert group_result.comparison.margin == 0.95
    assert not find_description(group_result, "includes a URL").confirmed


def test_a_group_of_one_row_is_refused_on_the_form_by_its_name(client_as, owner, messages, build_csv_file):
    dataset = upload_dataset(owner, build_csv_file([*messages, (2024, "eggs", 1, "one more text")]))
    for groups in ({"a": "eggs"}, {"a": "spam", "b": "eggs"}):
        data = {"text": "text", "column": "label", **groups}
        assert "The group “eggs” has 1 text," in client_as(owner).post(dataset.get_absolute_url(), data).text
    assert not Study.objects.exists()


@pytest.mark.parametrize(("deduplicate", "row_count"), [(False, 180), (True, 120)])
def test_the_scored_rows_agree_with_an_exact_share_and_mark_the_held_out_rows(
    owner, messages, build_csv_file, run_study, score_rows, deduplicate, row_count
):
    dataset = upload_dataset(owner, build_csv_file(messages + messages[:1] * 60))
    study = run_study(dataset, column="label", a="spam", deduplicate=deduplicate)
    rows, group_result = score_rows(study, "contains a link"), study.parsed_result.groups[0]
    description = find_description(group_result, "contains a link")
    fits = [row["fits"] == "yes" for row in rows if row["study_group"] == "spam"]
    assert (description.share_a, description.base_a) == (pytest.approx(sum(fits) / len(fits)), row_count)
    held_out_rows = group_result.comparison.held_out_rows
    marked_rows = [index for index, row in enumerate(rows) if row["held_out"] == "yes"]
    assert marked_rows == sorted(held_out_rows["a"] + held_out_rows["b"])


def test_a_scoring_refuses_a_data_set_parameter(api_as, owner, study):
    request = {"study": study.pk, "description": "contains a link", "dataset": study.dataset_id}
    response = api_as(owner).post("/api/scorings/", request)
    assert (response.status_code, "dataset" in response.text, study.scorings.count()) == (400, True, 0)


def test_two_columns_are_compared_as_pairs(
    client_as, owner, messages, build_csv_file, exact_rules_only, run_jobs, score_rows
):
    pairs = [(spam[3], ham[3]) for spam, ham in zip(messages[::2], messages[1::2], strict=True)]
    dataset = upload_dataset(owner, build_csv_file(pairs, "first,second"))
    client_as(owner).post(dataset.get_absolute_url(), {"text": "first", "other_text": "second", "top": 20})
    run_jobs()
    study = Study.objects.get()
    assert study.name == "first against second"
    assert find_description(study.parsed_result["first"], "contains a link").confirmed
    rows = score_rows(study, "contains a link")
    assert [row["fits"] == "yes" for row in rows] == ["www." in row[row["study_group"]] for row in rows]
    assert [row["held_out"] for row in rows[::2]] == [row["held_out"] for row in rows[1::2]]


def test_sentences_are_studied_and_share_the_split_of_their_text(
    owner, messages, build_csv_file, run_study, score_rows
):
    dataset = upload_dataset(owner, build_csv_file([(*row[:3], f"Dear all. {row[3]}") for row in messages]))
    rows = score_rows(run_study(dataset, column="label", a="spam", sentences=True), "contains a link")
    assert [row["text"] for row in rows[:2]] == ["Dear all.", messages[0][3]]
    assert [row["held_out"] for row in rows[::2]] == [row["held_out"] for row in rows[1::2]]


def test_an_audit_has_a_class_for_every_label_of_a_row(owner, messages, build_csv_file, run_study):
    suffixes = ["#urgent", "", ""] * 80
    rows = [(row[1] + suffix, row[3]) for row, suffix in zip(messages, suffixes, strict=True)]
    study = run_study(
        upload_dataset(owner, build_csv_file([*rows, ("NA", "no label here")], "label,text")),
        tool="audit",
        column="label",
    )
    result = study.parsed_result
    sizes = {
        group_result.name: (group_result.comparison.size_a, group_result.comparison.size_b)
        for group_result in result.groups
    }
    assert sizes == {"spam": (120, 120), "ham": (120, 120), "urgent": (80, 160)}
    assert "were left out (1)" in " ".join(result.notes)
    assert "contains a link" in [shortcut.text for shortcut in result["spam"].shortcuts]


@pytest.mark.parametrize("stored", json.loads((Path(__file__).parent / "version_1_studies.json").read_text()))
def test_a_study_of_format_version_1_renders_and_accepts_further_jobs(
    stored, dataset, owner, client_as, exact_rules_only, run_jobs, read_download, score_rows
):
    study = Study(
        dataset=dataset,
        owner=owner,
        name="Stored",
        **{key: stored[key] for key in stored.keys() - {"labels"}},
    )
    study.set_row_labels(stored["labels"] * 120)
    study.save()
    client, url = client_as(owner), study.get_absolute_url()
    description = stored["result"]["groups"][0]["descriptions"][0]
    base = sum(row["group"] == "a" for row in description["held_out"])
    assert f"n={base}</small>" in client.get(url).text
    for name in ("html", "csv", "json"):
        assert description["text"].encode() in read_download(client.get(f"{url}export/?format={name}"))
    assert len(score_rows(study, description["text"])) == 240
    group = stored["result"]["groups"][0]["name"]
    assert (
        client.post(f"{url}hypothesis/", {"hypothesis": "includes a URL", "group": group}).status_code == 302
    )
    repeat_url = client.post(f"{url}repeat/").url
    run_jobs()
    assert "includes a URL" in client.get(url).text
    assert "counted exactly" in client.get(repeat_url).text


def test_the_estimate_of_model_calls_grows_with_the_groups_and_rows(study, owner):
    clusters = start_study(study.dataset, owner, {"tool": "clusters", "k": 7, "top": 20, "effort": "normal"})
    assert estimate_study_calls(clusters.pk)["verifier"] == 7 * estimate_study_calls(study.pk)["verifier"] > 0
    scorings = [study.scorings.create(description=text) for text in ("is rude", "contains a link")]
    assert [estimate_scoring_calls(scoring.pk) for scoring in scorings] == [
        {"verifier": 240},
        {"verifier": 0},
    ]
