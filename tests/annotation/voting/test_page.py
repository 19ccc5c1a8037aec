"""The voting page, in Chromium."""

from decimal import Decimal

from playwright.sync_api import expect

from annotation.voting.services.guidelines import create_guideline
from annotation.voting.services.invites import create_invite
from annotation.voting.services.questions import QuestionSpec, create_questions
from annotation.voting.services.votes import record_vote
from support.voting import make_campaign, make_group, make_questions


def open_page(page_as, campaign, **options):
    page = page_as("crowdworker", **options)
    page.goto(f"/vote/{campaign.pk}/")
    return page


def send_key(page, key, on):
    expect(page.locator("#parts dd").last).to_have_text(on)
    expect(page.locator("#skip")).to_be_enabled()
    page.keyboard.press(key)


def get_live_choices(campaign):
    return list(campaign.votes.filter_live().order_by("question").values_list("choice", flat=True))


def test_voting_undoing_skipping_and_reporting_by_keyboard_alone(page_as):
    campaign = make_campaign()
    make_questions(campaign, 3)
    page = open_page(page_as, campaign)
    send_key(page, "y", on="Text 0")
    send_key(page, "u", on="Text 1")
    send_key(page, "n", on="Text 0")
    send_key(page, "s", on="Text 1")
    send_key(page, "r", on="Text 2")
    page.keyboard.type("says nothing\n")
    expect(page.get_by_role("heading", name="No questions for you just now")).to_be_visible()
    assert get_live_choices(campaign) == ["no"]
    assert campaign.questions.get(flag="reported").skips.get().note == "says nothing"


def test_a_double_click_a_lost_reply_and_a_reload_while_offline_each_give_one_vote(page_as):
    campaign = make_campaign()
    make_questions(campaign, 4)
    page = open_page(page_as, campaign)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Yes").dblclick()
    expect(page.locator("#answered")).to_have_text("1 answered")

    page.route("**/answer/", lambda route: (route.fetch(), route.abort()), times=1)
    send_key(page, "n", on="Text 1")
    expect(page.locator("#answered")).to_have_text("2 answered")

    page.route("**/answer/", lambda route: route.abort())
    send_key(page, "y", on="Text 2")
    expect(page.get_by_role("status")).to_contain_text("The connection is down")
    expect(page.locator("#parts dd").last).to_have_text("Text 3")
    page.reload()
    page.unroute("**/answer/")
    expect(page.locator("#answered")).to_have_text("3 answered")
    assert get_live_choices(campaign) == ["yes", "no", "yes"] and campaign.votes.count() == 3


def test_a_prolific_participant_is_sent_back_with_the_completion_code(
    new_page, live_server, make_user, monkeypatch
):
    campaign = make_campaign(questions_per_person=1, completion_code="C0DE", qualify=False)
    make_questions(campaign)
    invite = create_invite(campaign, make_user("admin"), days=1, capacity=1, for_prolific=True)
    page = new_page(base_url=live_server.url)
    monkeypatch.setattr(
        "annotation.voting.selectors.exits.PROLIFIC_COMPLETION_URL", f"{live_server.url}/?cc="
    )
    page.clock.install()
    page.goto(f"/join/{invite.secret}/?PROLIFIC_PID=p1&STUDY_ID=st&SESSION_ID=s1")
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="Yes").click()
    expect(page.get_by_role("link", name="Finish on Prolific")).to_be_visible()
    expect(page.locator("#exit-code")).to_have_text("C0DE")
    page.clock.fast_forward(5000)
    page.wait_for_url(f"{live_server.url}/?cc=C0DE")


def test_any_text_shows_as_written_on_a_phone(page_as):
    campaign = make_campaign()
    texts = {"first": "مرحبا بالعالم 🎉\nسطر ثان", "second": "<img src=x onerror=alert(1)>" + "w" * 200}
    create_questions(campaign, [QuestionSpec("pair", {"hypothesis": "is a greeting", **texts})])
    page = open_page(page_as, campaign, viewport={"width": 360, "height": 640}, has_touch=True)
    first, second = page.locator("#parts dd").nth(1), page.locator("#parts dd").nth(2)
    expect(first).to_have_css("direction", "rtl")
    assert (first.inner_text(), second.inner_text()) == tuple(texts.values())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    text, buttons = second.bounding_box(), page.locator("#options").bounding_box()
    assert 640 < text["y"] + text["height"] <= buttons["y"], "The buttons must hide no text."
    page.get_by_role("button", name="No difference").tap()
    expect(page.locator("#answered")).to_have_text("1 answered")

    admin = page_as("admin", viewport={"width": 360, "height": 640})
    admin.goto(f"/campaigns/workers/{campaign.enrolments.get().pk}/")
    assert admin.locator(".table").evaluate("table => table.scrollWidth === table.clientWidth")


def test_several_hypotheses_about_one_text_are_answered_by_key(page_as):
    campaign = make_campaign(pay_per_vote=Decimal("0.01"), budget=1)
    guideline = create_guideline("Names a <b>sum</b>.", ["I paid 5"], ["I paid"])
    for row_index in range(2):
        make_group(campaign, ["is about cards", "is about fees"], row_index)
        make_group(campaign, ["mentions money"], row_index, guideline_id=guideline.pk)
    page = open_page(page_as, campaign)
    expect(page.locator("#guide")).to_contain_text("Names a <b>sum</b>.")
    send_key(page, "2", on="Row 0")
    expect(page.locator("#submit")).to_contain_text("with No for the other 2")
    page.keyboard.press("Enter")
    expect(page.locator("#earned")).to_have_text("$0.03")
    assert get_live_choices(campaign) == ["no", "yes", "no"]

    send_key(page, "u", on="Row 1")
    for key in ("y", "n", "y", "Enter"):
        send_key(page, key, on="Row 0")
    send_key(page, "s", on="Row 1")
    expect(page.get_by_role("heading", name="No questions for you just now")).to_be_visible()
    expect(page.locator("#earned")).to_have_text("$0.03")
    assert get_live_choices(campaign) == ["yes", "no", "yes"]


def test_several_hypotheses_about_one_text_are_answered_by_touch(page_as):
    campaign = make_campaign()
    make_group(campaign, ["is about cards", "is " + "w" * 80])
    page = open_page(page_as, campaign, viewport={"width": 360, "height": 640}, has_touch=True)
    page.get_by_role("group", name="is about cards").get_by_role("button", name="Yes").tap()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Submit").tap()
    expect(page.locator("#answered")).to_have_text("2 answered")
    assert get_live_choices(campaign) == ["yes", "no"]


def test_the_workers_pages_fit_a_phone_and_enter_in_the_reason_changes_nothing(page_as, make_user):
    campaign = make_campaign()
    record_vote(make_questions(campaign, gold_answer="no")[0], make_user(), "yes", seconds=2)
    campaign.enrolments.update(status="paused", prolific_pid="5f" * 12, prolific_status="returned")
    page = page_as("admin", viewport={"width": 360, "height": 640})
    page.goto(f"/campaigns/{campaign.pk}/workers/")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".bars svg").first.bounding_box()["width"] > 60

    page.get_by_role("link", name="5f" * 12).click()
    page.get_by_label("Reason").fill("Looking into it")
    page.keyboard.press("Enter")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Exclude").click()
    expect(page.get_by_role("heading", name="Excluded")).to_be_visible()
    assert list(campaign.events.filter(worker__isnull=False).values_list("action", "note")) == [
        ("excluded", "Looking into it")
    ]
