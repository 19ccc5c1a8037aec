from annotation.labelling import selectors
from annotation.labelling.models import Item
from annotation.labelling.services.labels import correct_label
from annotation.labelling.services.projects import delete_project, update_project
from annotation.labelling.storage import load_evidence
from annotation.voting.models import Campaign
from annotation.voting.services.campaigns import update_campaign
from annotation.voting.services.review import review_question
from annotation.voting.services.votes import record_vote
from support.forms import get_form_data
from support.labelling import submit_answers_until_finished


def test_the_review_shows_no_prediction_for_an_open_question(make_project, make_user, api_as):
    project = make_project(user=make_user("admin"), team=True)
    for choice in ("yes", "no"):
        record_vote(Item.objects.earliest("pk").question, make_user(), choice)

    review = api_as(project.owner).get(f"/api/labelling-codes/{project.codes.get().pk}/review/").json()

    assert [(text["label"], text["probability"]) for text in review["undecided"]] == [(None, None)]
    listed_indices = [text["text_index"] for text in review["likely_errors"]]
    assert listed_indices and not Item.objects.filter(text_index__in=listed_indices).exists()


def test_a_correction_from_a_stale_page_is_refused(project, owner, client_as):
    client, code = client_as(owner), project.codes.get()
    data = get_form_data(client.get(code.get_absolute_url()), "text_index")
    correct_label(code, owner, int(data["text_index"]), True)

    response = client.post(f"/labelling/hypotheses/{code.pk}/correct/", data | {"label": "no"})

    assert response.status_code == 409
    assert load_evidence(project.codes.get()).labels[int(data["text_index"])] == 1


def test_a_correction_is_removed_when_its_question_is_discarded(project, owner):
    item = Item.objects.earliest("pk")
    correct_label(item.code, owner, item.text_index, True)

    review_question(item.question, owner, "discard")

    assert load_evidence(project.codes.get()).labels[item.text_index] == -1


def test_a_higher_budget_does_not_open_a_campaign_that_an_admin_closed(make_project, owner, make_user):
    project, admin = make_project(training_budget=20, target_f1=1), make_user("admin")
    submit_answers_until_finished(project, [owner])
    for status in ("open", "closed"):
        update_campaign(project.campaign, admin, status=status)

    update_project(project, training_budget=100)

    project.refresh_from_db()
    assert selectors.get_project_status(project) == "campaign_closed"


def test_deleting_a_project_without_votes_deletes_its_campaign(project):
    delete_project(project)

    assert not Campaign.objects.filter(pk=project.campaign_id).exists()
