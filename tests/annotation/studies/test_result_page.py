"""The study form and the result page in a browser."""

import pytest

from annotation.studies.services.studies import start_study

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def open_study(page_as, owner, dataset, exact_rules_only, run_jobs):
    def open_page(study_type):
        study = start_study(dataset, owner, {"tool": study_type, "column": "label"})
        run_jobs()
        page = page_as(owner, **PHONE)
        page.goto(study.get_absolute_url())
        return page

    return open_page


def test_a_tap_on_the_map_shows_a_text_and_an_unconfirmed_hypothesis_is_answered(open_study, run_jobs):
    page = open_study("clusters")
    assert "texts · accuracy " in page.locator(".f-cluster > summary").first.inner_text()
    assert page.locator(".f-point p:visible, .f-wide:visible").count() == 0
    page.locator(".f-point circle").last.tap()
    assert "zebra" in page.locator(".f-point p:visible").inner_text()

    page.get_by_label("more often…").fill("contains an emoji")
    page.get_by_role("button", name="Test it").tap()
    page.wait_for_selector("progress")
    run_jobs()
    page.get_by_role("heading", name="contains an emoji").wait_for()


def test_the_shortcuts_fit_a_phone(open_study):
    page = open_study("audit")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    for cell in page.locator(".f-shortcuts td").all():
        box = cell.bounding_box()
        assert box["width"] > 200
        assert box["x"] + box["width"] <= PHONE["viewport"]["width"]


def test_a_paired_column_replaces_the_groups_on_the_form(page_as, owner, dataset):
    page = page_as(owner)
    page.goto(dataset.get_absolute_url())
    page.get_by_label("What matters to you").fill("tone")
    page.get_by_label("Or a paired column").select_option("label")
    page.get_by_label("Groups").wait_for(state="detached")
    page.get_by_role("button", name="Compare").click()
    page.get_by_role("heading", name="text against label").wait_for()
    assert dataset.studies.get().options == {"goal": "tone"}
