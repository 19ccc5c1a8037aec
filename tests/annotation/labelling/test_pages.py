from django.urls import reverse
from playwright.sync_api import expect

from annotation.labelling.models import Code, Project
from annotation.labelling.storage import load_evidence
from annotation.pool.services.hypotheses import add_hypothesis
from annotation.studies.models import Study
from annotation.voting.models import Vote
from inference.describe.results import Comparison, Description
from inference.studies import results
from support.forms import get_form_data
from support.labelling import run_steps, submit_answers_until_finished
from support.voting import Voter


def test_one_form_leads_from_a_data_set_to_the_first_question(make_dataset, owner, client_as, run_jobs):
    client, dataset = client_as(owner), make_dataset()
    url = f"/labelling/new/?dataset={dataset.pk}"
    assert url in client.get(dataset.get_absolute_url()).text
    data = get_form_data(client.get(url), "hypotheses")

    refused = client.post(url, data | {"hypotheses": "is about sports\nIs about sports"})
    start_urls = {client.post(url, data | {"hypotheses": "is about sports"}).url for _ in range(2)}

    assert "Line 2: The hypothesis “Is about sports” is already in the codebook" in refused.text
    (start_url,), project = start_urls, Project.objects.get()
    assert client.get(start_url).status_code == client.get(project.get_absolute_url()).status_code == 200
    assert client.get(project.codes.get().get_absolute_url()).status_code == 200
    run_jobs()
    run_steps(project)
    assert client.get(start_url).url == f"/vote/{project.campaign_id}/"


def test_a_revised_guideline_keeps_the_votes_and_a_stale_form_is_refused(project, owner, client_as):
    client, url = client_as(owner), project.codes.get().get_absolute_url()
    voter = Voter(client, project.campaign)
    voter.submit_answer("yes")
    first_tab, second_tab = (get_form_data(client.get(url), "definition") for _ in range(2))

    client.post(url, first_tab | {"definition": "Any sport.", "no_examples": "Lunch\r\nRain"})
    stale = client.post(url, second_tab | {"definition": "Only football."})
    for _ in range(3):
        voter.submit_answer("yes")

    assert "has changed since you opened" in stale.text
    assert project.codes.get().guideline.get_current_version().no_examples == ["Lunch", "Rain"]
    assert "Any sport." in voter.screen[0]["guide"]
    votes = Vote.objects.filter_live().order_by("pk")
    assert [vote.guideline_version.number for vote in (votes.first(), votes.last())] == [1, 2]


def test_a_study_becomes_a_project_in_one_click(make_dataset, owner, client_as):
    description = Description(
        "is about sports", "a", 0.9, (0.8, 1), 0, 0.9, 0.1, True, "x", False, [], [], [], []
    )
    result = results.StudyResult(
        "compare", [results.GroupResult("A", "B", Comparison([description], [], 9, 9, None, 0.1, {}))]
    )
    settings = {"tool": "compare", "text": "text"}
    study = Study.objects.create(dataset=make_dataset(), owner=owner, settings=settings, options={})
    client, url = client_as(owner), f"/labelling/from-study/{study.pk}/"
    assert client.post(url).status_code == 400
    Study.objects.update(result=result.to_dict())

    assert client.post(url).url == reverse("labelling:start", args=[Project.objects.get().pk])
    assert Code.objects.get().hypothesis == "is about sports"


def test_only_curators_pick_from_the_pool(make_dataset, owner, api_as):
    data = {"dataset": make_dataset().pk, "pool_hypotheses": [add_hypothesis("is about sailing", None).pk]}

    assert "Only curators" in api_as(owner).post("/api/labelling-projects/", data).json()["detail"]


def test_picking_from_the_pool_and_correcting_a_label_in_a_browser(make_project, make_user, page_as):
    curator = make_user("curator")
    for text in ("is about sailing", "is about gardening"):
        add_hypothesis(text, curator)
    project = make_project(user=curator, training_budget=20)
    submit_answers_until_finished(project, [curator])
    page, code = page_as(curator, viewport={"width": 375, "height": 700}), project.codes.get()
    label_count = (load_evidence(code).labels >= 0).sum()

    page.goto(code.get_absolute_url())
    page.locator(".card", has_text="Likely errors").get_by_role("button", name="Yes").first.click()
    expect(page.get_by_text("Saved as yes")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.goto(f"/labelling/{project.pk}/hypotheses/new/")
    for query in ("sailing", "gardening"):
        page.get_by_label("Or pick from the pool").fill(query)
        expect(page.locator("#pool-matches input:not(:checked)")).to_have_count(1)
        page.get_by_label(f"is about {query}").check()
    page.get_by_role("button", name="Add").click()

    expect(page.locator("table.codes tbody tr")).to_have_count(3)
    assert (load_evidence(project.codes.first()).labels >= 0).sum() == label_count + 1
