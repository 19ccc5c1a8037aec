"""The home page, and what the shared layout does on every page."""

from playwright.sync_api import expect

from annotation.pool.services.hypotheses import add_hypothesis
from support.voting import make_campaign, make_questions, record_votes

PHONE = {"viewport": {"width": 360, "height": 740}}


def test_the_home_page_offers_only_questions_that_this_user_may_answer(client_as):
    voter, author, newcomer = (client_as("crowdworker") for _ in range(3))
    make_questions(make_campaign(open_to_all=False), hypothesis="is for invited people")
    (question,) = make_questions(make_campaign(open_to_all=True), author_id=author.user.pk)
    record_votes(question, [voter.user], "yes")
    offers = ["Questions are waiting" in client.get("/").text for client in (voter, author, newcomer)]
    assert offers == [False, False, True]


def test_a_get_request_to_a_post_only_address_gets_a_page(client_as):
    client = client_as("admin")
    response = client.get(f"/people/{client.user.pk}/password-link/")
    assert (response.status_code, response["Allow"]) == (405, "POST")
    assert "Nothing was submitted" in response.text


def test_an_invalid_field_in_a_closed_panel_is_shown(page_as):
    page = page_as("admin")
    page.goto("/training/")
    page.get_by_text("More settings").click()
    page.get_by_label("Steps").fill("0")
    page.get_by_text("More settings").click()
    page.get_by_role("button", name="Start retraining").click()
    expect(page.get_by_label("Steps")).to_be_focused()


def test_long_tags_and_names_fit_a_phone(page_as, make_user):
    page = page_as(make_user("admin", "w" * 150), **PHONE)
    hypothesis = add_hypothesis(
        "is about sports", page.user, tags=["w" * 40, "a tag of many words that wraps well"]
    )
    for url in (hypothesis.get_absolute_url(), "/account/", "/people/", f"/people/{page.user.pk}/"):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, url
