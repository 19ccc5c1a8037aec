"""Curating, voting, retraining and comparing in a browser, on a real stack with its broker and workers."""

from playwright.sync_api import expect

from inference.paths import get_fixtures_directory
from support.clusters import copy_migrated_cluster
from support.stack import run_stack

PASSWORD = "a long and rare phrase"
JOB_TIMEOUT = {"timeout": 300_000}


def test_the_whole_loop_in_a_browser(new_page, tmp_path):
    copy_migrated_cluster(tmp_path / "data dir")
    with run_stack(tmp_path / "data dir", DIFFERENTIA_VOTES_PER_QUESTION="1") as stack:
        admin = choose_password(new_page(base_url=stack.url), stack.admin_link)
        links = [add_user(admin, "curator"), add_user(admin, "crowdworker")]
        links.append(stack.run_command("user", "add", "analyst", "--role", "analyst").stdout.strip())
        curator, voter, analyst = (choose_password(new_page(base_url=stack.url), link) for link in links)

        add_hypothesis(curator)
        vote_count = cast_votes_on_all_questions(voter)
        curator.goto("/")
        expect(curator.locator(".loop")).to_contain_text(f"{vote_count} verified")
        promote_retrained_model(admin)
        run_comparison(analyst)

        expect(analyst.locator(".f-card h3").first).to_be_visible()
        expect(analyst.locator("main")).to_contain_text("v1")


def choose_password(page, link):
    page.goto(link)
    page.get_by_label("New password", exact=True).fill(PASSWORD)
    page.get_by_label("New password confirmation").fill(PASSWORD)
    page.get_by_role("button", name="Save and sign in").click()
    expect(page.get_by_role("heading", name="Your next step")).to_be_visible()
    return page


def add_user(admin, role):
    admin.get_by_role("link", name="People", exact=True).click()
    admin.locator("#id_username").fill(role)
    admin.get_by_label("Role").select_option(role)
    admin.get_by_role("button", name="Add and get their link").click()
    return admin.get_by_label("Link").input_value()


def add_hypothesis(page):
    page.get_by_role("link", name="Add a hypothesis").click()
    page.get_by_label("Hypothesis").fill("is about baking bread")
    page.get_by_label("Contrast").fill("is about repairing bicycles")
    page.get_by_label("Samples of each kind").fill("4")
    page.get_by_role("button", name="Add and generate").click()
    expect(page.locator(".job").first).to_be_visible()
    expect(page.locator(".job")).to_have_count(0, **JOB_TIMEOUT)


def cast_votes_on_all_questions(page):
    page.goto("/")
    page.locator("#step-vote").click()
    empty_heading = page.get_by_role("heading", name="No questions for you just now")
    vote_count = 0
    while True:
        button = page.get_by_role("button", name="No" if vote_count % 2 else "Yes", disabled=False)
        expect(button.or_(empty_heading).filter(visible=True)).to_be_visible()
        if empty_heading.is_visible():
            return vote_count
        button.click()
        vote_count += 1


def promote_retrained_model(page):
    page.goto("/")
    page.locator("#step-retrain").click()
    page.get_by_role("button", name="Start retraining").click()
    page.get_by_role("link", name="See the version").click(**JOB_TIMEOUT)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_role("button", name="Roll back")).to_be_visible()


def run_comparison(page):
    page.get_by_role("link", name="Compare texts").click()
    page.get_by_label("File").set_input_files(get_fixtures_directory() / "examples" / "support_tickets.csv")
    page.get_by_role("button", name="Upload").click()
    page.get_by_label("Groups").select_option("team")
    page.get_by_label("Describe", exact=True).select_option("delivery")
    page.get_by_label("Effort").select_option("quick")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".job").first).to_be_visible()
    expect(page.locator(".job")).to_have_count(0, **JOB_TIMEOUT)
