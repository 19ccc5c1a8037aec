"""Hypotheses that a user tests on a finished study."""

import pytest

from annotation.studies.services.datasets import upload_dataset
from annotation.studies.services.studies import rerun_study, start_hypothesis_test, start_study


def test_a_repeated_hypothesis_is_a_form_error_that_keeps_the_input(client_as, owner, study):
    response = client_as(owner).post(f"/studies/{study.pk}/hypothesis/", {"hypothesis": "contains a  link"})
    assert response.context["form"].errors["hypothesis"] == [
        "“contains a link” is already in this result, and was confirmed."
    ]
    assert 'value="contains a  link"' in response.text
    assert not study.related_jobs.exists()


def test_a_hypothesis_that_is_being_tested_is_queued_once(owner, study):
    assert len({start_hypothesis_test(study, owner, "contains an emoji").pk for _ in range(2)}) == 1


def test_each_hypothesis_is_corrected_for_the_tests_before_it(owner, study, run_jobs):
    other_study = rerun_study(study, owner)
    initial_count = study.parsed_result.groups[0].test_count
    for hypothesis in ("contains an emoji", "contains a hashtag", "includes a URL"):
        start_hypothesis_test(study, owner, hypothesis)
    run_jobs()
    other_study.refresh_from_db()
    start_hypothesis_test(other_study, owner, "includes a URL")
    run_jobs()
    p_values = []
    for item in (study, other_study):
        item.refresh_from_db()
        p_values.append(item.parsed_result.groups[0].descriptions[-1].p_value)
    assert p_values[0] / p_values[1] == pytest.approx((initial_count + 3) / (initial_count + 1))


def test_a_hypothesis_about_a_class_of_one_row_is_refused_by_its_name(
    client_as, owner, messages, build_csv_file, exact_rules_only, run_jobs
):
    dataset = upload_dataset(owner, build_csv_file([*messages, (2024, "eggs", 1, "one more text")]))
    study = start_study(dataset, owner, {"tool": "audit", "column": "label"})
    run_jobs()
    response = client_as(owner).post(
        f"/studies/{study.pk}/hypothesis/", {"hypothesis": "is short", "group": "eggs"}
    )
    assert "“eggs” has too few texts: 1" in response.context["form"].errors["hypothesis"][0]
