from playwright.sync_api import expect

from annotation.pool.models import Hypothesis, Idea
from annotation.pool.services.hypotheses import add_hypothesis
from annotation.pool.services.samples import add_written_samples


def test_curator_applies_suggestions_decides_ideas_by_keyboard_and_tags_in_bulk(page_as, run_jobs):
    page = page_as("curator")
    add_hypothesis("is formal in tone", page.user)

    page.goto("/pool/add/")
    page.get_by_label("Hypothesis").fill("is more formal")
    page.keyboard.press("Tab")
    page.get_by_role("button", name="is formal", exact=True).click()
    run_jobs()
    expect(page.get_by_role("link", name="is formal in tone")).to_be_visible()
    page.get_by_role("button", name="Only add").click()
    expect(page.get_by_role("heading", name="is formal")).to_be_visible()

    Idea.objects.bulk_create([Idea(text="is about owls"), Idea(text="is a text")])
    page.goto("/pool/brainstorm/")
    page.keyboard.press("a")
    expect(page.get_by_role("heading", name="is a text")).to_be_visible()
    page.keyboard.press("r")
    expect(page.get_by_text("No ideas waiting")).to_be_visible()

    page.goto("/pool/")
    page.get_by_label("Tick all on this page").check()
    page.get_by_label("Action").select_option("tag")
    page.get_by_label("Tags").fill("mine")
    page.get_by_role("button", name="Apply to the ticked").click()
    expect(page.get_by_text("Tagged 3 hypotheses.")).to_be_visible()
    assert {hypothesis.text for hypothesis in Hypothesis.objects.filter(tags=["mine"])} == {
        "is formal in tone",
        "is formal",
        "is about owls",
    }


def test_phone_fits_long_tags_and_confirms_a_discard(page_as):
    page = page_as("curator")
    page.set_viewport_size({"width": 360, "height": 700})
    words = ["w" * 50, "a long tag with spaces that runs to fifty letters"]
    hypothesis = add_hypothesis("is formal", page.user, tags=words, forbidden_words=words)
    (sample,) = add_written_samples(hypothesis, ["Sir" * 50], page.user, holds=True, vouched=True)
    for url in ("/pool/", hypothesis.get_absolute_url(), sample.get_absolute_url()):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, url

    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Discard").click()
    assert hypothesis.samples.filter_active().exists()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Discard").click()
    page.get_by_role("button", name="Restore it").click()
    expect(page.get_by_text("The sample is restored.")).to_be_visible()
