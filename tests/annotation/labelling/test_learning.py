from decimal import Decimal

import pytest

from annotation.labelling import selectors
from annotation.labelling.import_export.codebook import CodeSpec
from annotation.labelling.jobs import request_missed_steps
from annotation.labelling.models import Item
from annotation.labelling.services.codes import add_codes, finish_codes
from annotation.labelling.services.projects import update_project
from annotation.labelling.storage import load_evidence
from annotation.labelling.worker import learning
from annotation.notifications.models import Event
from annotation.voting.models import Question, Vote
from annotation.voting.services.campaigns import update_campaign
from annotation.voting.services.votes import record_skip, record_vote
from support.labelling import (
    TEXTS,
    get_true_answer,
    read_csv_response,
    run_steps,
    submit_answers_until_finished,
    submit_open_answers,
)
from support.texts import SPORTS


def get_status(project):
    return selectors.get_code_status(project.codes.get())


def test_a_solo_project_stops_at_its_target_with_an_interval_that_holds(project, owner, client_as):
    submit_answers_until_finished(project, [owner])

    rows = read_csv_response(client_as(owner).get(f"/labelling/{project.pk}/export/"))
    predicted = {row["text"] for row in rows if row["sports_label"] == "yes"}
    f1 = 2 * len(predicted & set(SPORTS)) / (len(predicted) + len(SPORTS))
    quality = selectors.get_current_quality(project.codes.get())
    assert get_status(project) == "target_met"
    assert project.target_f1 <= quality["f1"]["low"] <= f1 <= quality["f1"]["high"]
    assert quality["is_current"]
    assert Vote.objects.count() < len(TEXTS) * 0.7
    assert not Question.objects.filter(status="open").exists()
    assert project.campaign.status == "closed"
    assert Event.objects.get(type="project.done").data == {"project": project.pk, "reason": "target_met"}


def test_every_row_is_scored_before_any_vote(project, owner, client_as):
    rows = read_csv_response(client_as(owner).get(f"/labelling/{project.pk}/export/"))

    assert {row["sports_source"] for row in rows} == {"model"}
    ranked = sorted(rows, key=lambda row: -float(row["sports_probability"]))
    assert sum(row["text"] in SPORTS for row in ranked[: len(SPORTS)]) > len(SPORTS) * 0.8


def test_a_team_saves_votes_on_training_but_decides_the_audit_alone(make_project, make_user):
    project = make_project(user=make_user("admin"), team=True, training_budget=60, target_f1=1)
    submit_answers_until_finished(project, [make_user() for _ in range(3)])

    code = project.codes.get()
    assert get_status(project) == "budget"
    assert 57 < code.counts["training_votes"] <= 60
    assert code.items.filter(is_audit=False, question__model_assisted=True).exists()
    assert not code.items.filter(is_audit=True).exclude(question__expected_answer="").exists()
    assert code.versions.last().label_count == code.items.filter(is_audit=False).count()


def test_an_audit_verdict_against_the_model_gets_two_more_votes(make_project, make_user):
    project = make_project(user=make_user("admin"), team=True, training_budget=30)
    voters = [make_user() for _ in range(5)]
    for voter, item in zip(voters, Item.objects.all(), strict=False):
        record_vote(item.question, voter, get_true_answer(**item.question.subject))
    while get_status(project) == "training":
        submit_open_answers(project, voters)
    question = Item.objects.filter(is_audit=True).earliest("probability").question
    for voter in voters[:2]:
        record_vote(question, voter, "yes")

    run_steps(project)
    submit_answers_until_finished(project, voters)

    question.refresh_from_db()
    assert (question.verdict, question.votes.count()) == ("no", 5)


def test_a_hypothesis_without_positives_does_not_use_up_its_budget(make_project, owner, client_as):
    project = make_project(CodeSpec("is about astronomy"))
    submit_answers_until_finished(project, [owner])

    code = project.codes.get()
    assert get_status(project) == "no_positives"
    assert code.counts["training_votes"] < project.training_budget / 4
    assert code.counts["yes_rows"] == 0
    assert "found no text that fits" in client_as(owner).get(code.get_absolute_url()).text


def test_an_exact_rule_needs_no_votes(make_project):
    project = make_project(CodeSpec('contains the word "chef"'))

    assert project.finished_at
    assert (get_status(project), project.codes.get().counts["yes_rows"]) == ("exact_rule", 8)
    assert not Question.objects.exists()


@pytest.mark.parametrize("texts", [SPORTS[:1], [*SPORTS[:3], *TEXTS[-3:], "", SPORTS[0]]])
def test_a_tiny_data_set_is_asked_in_full_and_each_text_once(make_project, owner, texts):
    project = make_project(texts=texts)
    submit_answers_until_finished(project, [owner])

    assert Vote.objects.count() == len(set(texts) - {""})
    assert project.codes.get().counts["yes_rows"] == sum(text in SPORTS for text in texts)


def test_questions_that_the_only_voter_skips_are_replaced(project, owner):
    skipped = list(Question.objects.all())
    for question in skipped:
        record_skip(question, owner)

    run_steps(project)

    assert Question.objects.count() == 2 * len(skipped)


def test_a_voter_who_is_ahead_of_the_others_gets_further_questions(make_project, make_user):
    project = make_project(user=make_user("admin"), team=True)
    voter = make_user()

    vote_counts = [submit_open_answers(project, [voter], lambda **_: "yes") for _ in range(3)]

    assert all(vote_counts)


def test_a_step_that_crashes_changes_nothing_and_is_requested_again(
    project, owner, monkeypatch, django_capture_on_commit_callbacks
):
    def simulate_crash(project):
        raise SystemExit

    first_count = Question.objects.count()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(learning, "finish_project", simulate_crash)
        submit_open_answers(project, [owner])
    assert Question.objects.count() == first_count

    with django_capture_on_commit_callbacks() as callbacks:
        request_missed_steps()
    run_steps(project)

    assert len(callbacks) == 1
    assert project.codes.get().versions.get().label_count == first_count
    with django_capture_on_commit_callbacks() as callbacks:
        request_missed_steps()
    assert not callbacks


def test_finishing_early_still_audits_and_a_higher_goal_resumes(make_project, owner):
    project = make_project(target_f1=1, training_budget=20)
    submit_answers_until_finished(project, [owner])
    assert get_status(project) == "budget"

    update_project(project, training_budget=100)
    run_steps(project)
    assert (project.finished_at, project.campaign.status) == (None, "open")
    assert submit_open_answers(project, [owner])

    finish_codes(project)
    run_steps(project)
    submit_answers_until_finished(project, [owner])
    code = project.codes.get()
    assert get_status(project) == "owner"
    assert selectors.get_current_quality(code)["is_current"]
    assert [bool(version.quality) for version in code.versions.all()] == [True, True]


def test_resuming_does_not_open_a_campaign_that_an_admin_paused(project, owner):
    update_campaign(project.campaign, status="paused")

    add_codes(project, owner, [CodeSpec("is about cooking")])

    project.refresh_from_db()
    assert selectors.get_project_status(project) == "campaign_paused"


def test_a_spent_pay_budget_is_reported(make_project, make_user, client_as):
    project = make_project(user=make_user("admin"), team=True)
    update_campaign(project.campaign, pay_per_vote=Decimal(1), budget=Decimal(1), open_to_all=True)
    record_vote(Question.objects.first(), make_user(), "no")

    assert "pay budget is spent" in client_as(project.owner).get(project.get_absolute_url()).text


def test_a_wrong_verdict_is_disputed_and_can_be_corrected(make_project, owner, api_as):
    project = make_project(training_budget=40, target_f1=1)
    submit_open_answers(project, [owner])
    wrong_texts = []

    def get_answer(hypothesis, text):
        if text not in SPORTS and not wrong_texts:
            wrong_texts.append(text)
            return "yes"
        return get_true_answer(hypothesis, text)

    submit_answers_until_finished(project, [owner], get_answer)
    api, code = api_as(owner), project.codes.get()
    review = api.get(f"/api/labelling-codes/{code.pk}/review/").json()
    (disputed,) = [item for item in review["disputed"] if item["text"] == wrong_texts[0]]
    assert review["likely_errors"]

    api.post(
        f"/api/labelling-codes/{code.pk}/correct/", {"text_index": disputed["text_index"], "label": "no"}
    )
    run_steps(project)

    assert load_evidence(project.codes.get()).labels[disputed["text_index"]] == 0
    assert code.items.get(text_index=disputed["text_index"]).question.verdict == "no"
    assert disputed not in api.get(f"/api/labelling-codes/{code.pk}/review/").json()["disputed"]
