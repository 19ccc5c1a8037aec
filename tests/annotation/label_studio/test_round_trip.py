"""Questions are pushed to a real Label Studio, and their verdicts are pulled back."""

import json
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from annotation.label_studio.client import rest
from annotation.label_studio.models import Project
from annotation.label_studio.selectors.annotations import get_accounts, get_held_annotations
from annotation.label_studio.selectors.status import get_projects_with_counts
from annotation.label_studio.services.imports import import_export_file
from annotation.label_studio.services.retractions import resolve_held_retractions
from annotation.label_studio.sync import pull
from annotation.label_studio.sync.runner import run_sync
from annotation.voting.kinds import KINDS
from annotation.voting.models import Campaign, Skip, Vote
from annotation.voting.services.campaigns import delete_campaign, update_campaign
from annotation.voting.services.guidelines import create_guideline, revise_guideline
from annotation.voting.services.questions import QuestionSpec, create_questions, erase_question_texts
from inference.errors import InputError
from support.label_studio_campaigns import (
    create_channel_campaign,
    create_sports_questions,
    get_counts,
    get_outcomes,
    get_remote_project_id,
    get_remote_task_id,
    get_verdict,
    get_vote_choices,
)

pytestmark = [pytest.mark.label_studio, pytest.mark.usefixtures("proxy")]


def test_three_accounts_vote_edit_delete_and_skip(annotators, admin):
    first, second, third, _ = annotators
    agreed, edited, deleted, skipped = create_sports_questions(create_channel_campaign(), 4)
    assert get_counts(run_sync()) == {"projects_created": 1, "sent": 4}

    for annotator, choice in zip(annotators, ["yes", "no", "yes"], strict=False):
        annotator.submit_annotation(get_remote_task_id(agreed), choice)
    first.submit_annotation(get_remote_task_id(edited), "yes")
    second.submit_annotation(get_remote_task_id(edited), "no")
    to_edit = third.submit_annotation(get_remote_task_id(edited), "yes")
    to_delete = first.submit_annotation(get_remote_task_id(deleted), "no")
    second.skip_task(get_remote_task_id(skipped))
    assert get_counts(run_sync()) == {"vote": 7, "skip": 1}
    assert [get_verdict(question) for question in (agreed, edited, deleted, skipped)] == [
        "yes",
        "yes",
        "",
        "",
    ]
    assert Skip.objects.get().question == skipped
    assert {account.name for account in get_accounts()} == {first.email, second.email, third.email}
    assert set(Vote.objects.values_list("seconds", flat=True)) == {2.5}

    third.edit_annotation(to_edit, "no")
    first.delete_annotation(to_delete)
    assert get_counts(run_sync()) == {"edits": 1, "retracted": 1}
    assert (get_verdict(edited), get_vote_choices(deleted)) == ("no", [])

    third.delete_annotation(to_edit)
    assert get_counts(run_sync())["held"] == 1
    assert get_verdict(edited) == "no"
    resolve_held_retractions([get_held_annotations().get().pk], admin, retract=True)
    run_sync()
    assert get_verdict(edited) == ""
    assert third.get_next_task_id(get_remote_project_id()) == get_remote_task_id(edited)
    assert get_counts(run_sync(full=True)) == {}


def test_every_kind_gets_a_project_with_hotkeys_and_its_votes_are_pulled(owner):
    specs = [
        QuestionSpec(kind, dict.fromkeys(template.fields, "<b>$text</b>")) for kind, template in KINDS.items()
    ]
    specs.append(
        QuestionSpec("rating", dict.fromkeys(KINDS["rating"].fields, ""), choices=['"no" & <never>', "yes"])
    )
    questions = create_questions(
        create_channel_campaign(votes_per_question=1, instructions="<i>Read</i> it."), specs
    )
    assert get_counts(run_sync()) == {"projects_created": 6, "sent": 6}
    for question in questions:
        owner.submit_annotation(get_remote_task_id(question), question.choices[0])
    run_sync()
    assert [get_verdict(question) for question in questions] == [
        question.choices[0] for question in questions
    ]
    for project in Project.objects.all():
        remote_project = owner.call_api("GET", f"projects/{project.remote_id}/")
        assert remote_project["label_config"].count("hotkey=") == len(project.choices)
        assert "&lt;i&gt;Read" in remote_project["expert_instruction"]


def test_gold_tasks_are_indistinguishable_from_others(owner):
    campaign = create_channel_campaign()
    create_sports_questions(campaign, 20)
    gold = create_sports_questions(campaign, 10, gold_answer="yes", priority=3)
    run_sync()
    owner.submit_annotation(get_remote_task_id(gold[0]), "no")
    run_sync()
    assert Vote.objects.get().correct is False

    tasks = [task for task in owner.list_tasks(get_remote_project_id()) if not task["annotations"]]
    assert {(task["overlap"], *sorted(task["data"]), *task["meta"]) for task in tasks} == {
        (3, "hypothesis", "text", "differentia")
    }
    assert not any(task["predictions"] for task in tasks)
    remote_ids = sorted(get_remote_task_id(question) for question in gold)
    assert remote_ids[-1] - remote_ids[0] >= len(gold)


def test_a_full_task_is_requeued_and_a_decided_one_is_closed(annotators):
    first, second, third, fourth = annotators
    (question,) = create_sports_questions(create_channel_campaign(votes_per_question=3, rule="full"), 1)
    run_sync()
    first.submit_annotation(get_remote_task_id(question), "yes")
    first.submit_annotation(get_remote_task_id(question), "no")
    second.submit_annotation(get_remote_task_id(question), "yes")
    assert third.get_next_task_id(get_remote_project_id()) is None

    assert get_counts(run_sync()) == {"vote": 2, "second_vote": 1, "requeued": 1}
    assert third.get_next_task_id(get_remote_project_id()) == get_remote_task_id(question)
    third.submit_annotation(get_remote_task_id(question), "yes")
    assert get_counts(run_sync()) == {"vote": 1, "closed": 1}
    assert fourth.get_next_task_id(get_remote_project_id()) is None


def test_a_task_filled_by_invalid_annotations_is_requeued(annotators):
    first, second, third, fourth = annotators
    (question,) = create_sports_questions(create_channel_campaign(), 1)
    run_sync()
    first.submit_annotation(get_remote_task_id(question), "perhaps")
    second.submit_annotation(get_remote_task_id(question))
    fourth.edit_annotation(third.submit_annotation(get_remote_task_id(question), "yes"), "no")
    update_campaign(question.campaign, instructions="Label Studio checks old answers against new settings.")
    assert run_sync().problems == []
    assert get_outcomes(question) == ["unknown_choice", "empty", "someone_else"]
    assert get_vote_choices(question) == []
    assert fourth.get_next_task_id(get_remote_project_id()) == get_remote_task_id(question)


def test_two_agreeing_votes_close_the_task_and_a_fourth_is_surplus(annotators):
    (question,) = create_sports_questions(create_channel_campaign(), 1)
    run_sync()
    annotators[0].submit_annotation(get_remote_task_id(question), "yes", ground_truth=True)
    annotators[1].submit_annotation(get_remote_task_id(question), "yes")
    assert get_counts(run_sync()) == {"vote": 2, "closed": 1}
    assert annotators[2].get_next_task_id(get_remote_project_id()) is None

    annotators[2].submit_annotation(get_remote_task_id(question), "no")
    annotators[3].submit_annotation(get_remote_task_id(question), "no")
    annotators[3].submit_annotation(get_remote_task_id(question), "no", completed_by=annotators[0].id)
    assert get_counts(run_sync()) == {"vote": 1, "surplus": 1, "someone_else": 1}
    assert get_verdict(question) == "yes"


def test_an_abandoned_task_gets_extra_overlap_once_voting_stalls(annotators):
    first, second, *_ = annotators
    create_sports_questions(create_channel_campaign(votes_per_question=1), 2)
    run_sync()
    abandoned = first.get_next_task_id(get_remote_project_id())
    second.submit_annotation(second.get_next_task_id(get_remote_project_id()), "yes")
    run_sync()
    assert second.get_next_task_id(get_remote_project_id()) is None

    Project.objects.update(active_at=timezone.now() - timedelta(minutes=16))
    assert get_counts(run_sync()) == {"requeued": 1}
    assert second.get_next_task_id(get_remote_project_id()) == abandoned


def test_the_queue_follows_the_budget_and_the_campaign_status(owner, annotators):
    campaign = create_channel_campaign(votes_per_question=1, pay_per_vote=Decimal(1), budget=Decimal(3))
    create_sports_questions(campaign, 4)
    (urgent,) = create_sports_questions(campaign, 1, priority=1)
    assert get_counts(run_sync())["sent"] == 3
    annotators[0].submit_annotation(get_remote_task_id(urgent), "yes")
    assert get_counts(run_sync()) == {"vote": 1}

    update_campaign(campaign, status=Campaign.Status.PAUSED)
    assert get_counts(run_sync()) == {"closed": 2}
    assert annotators[1].get_next_task_id(get_remote_project_id()) is None

    update_campaign(campaign, status=Campaign.Status.OPEN, budget=Decimal(10), name="Renamed")
    assert get_counts(run_sync()) == {"sent": 4}
    assert len(owner.list_tasks(get_remote_project_id())) == 5
    assert owner.call_api("GET", f"projects/{get_remote_project_id()}/")["title"] == "Renamed · holds"


def test_erasing_texts_deletes_their_tasks_and_keeps_the_votes(owner, annotators):
    campaign = create_channel_campaign()
    answered, untouched, kept = create_sports_questions(campaign, 3)
    run_sync()
    annotators[0].submit_annotation(get_remote_task_id(answered), "yes")
    erase_question_texts([answered.pk, untouched.pk])
    assert get_projects_with_counts().get().to_erase == 2

    assert get_counts(run_sync()) == {"vote": 1, "erased": 2}
    assert [task["data"] for task in owner.list_tasks(get_remote_project_id())] == [kept.subject]
    assert get_counts(run_sync(full=True)) == {}
    assert get_vote_choices(answered) == ["yes"]


def test_deleting_all_annotations_in_the_data_manager_waits_for_an_admin(owner):
    questions = create_sports_questions(create_channel_campaign(), 6)
    run_sync()
    for question in questions:
        owner.submit_annotation(get_remote_task_id(question), "yes")
    run_sync()
    select_all = {"selectedItems": {"all": True, "excluded": []}}
    owner.call_api(
        "POST", "dm/actions/", select_all, id="delete_tasks_annotations", project=get_remote_project_id()
    )
    assert get_counts(run_sync()) == {"held": 6}
    assert Vote.objects.filter_live().count() == 6


def test_a_deleted_task_keeps_its_votes_and_is_sent_again(owner, annotators):
    (question,) = create_sports_questions(create_channel_campaign(), 1)
    run_sync()
    annotators[0].submit_annotation(get_remote_task_id(question), "yes")
    run_sync()
    owner.call_api("DELETE", f"tasks/{get_remote_task_id(question)}/")
    assert get_counts(run_sync()) == {"tasks_lost": 1, "sent": 1}

    annotators[0].submit_annotation(get_remote_task_id(question), "no")
    annotators[1].submit_annotation(get_remote_task_id(question), "yes")
    run_sync()
    assert (get_vote_choices(question), get_verdict(question)) == (["yes", "yes"], "yes")


def test_a_deleted_project_keeps_its_votes_and_is_recreated(owner, annotators):
    settled, _ = create_sports_questions(create_channel_campaign(votes_per_question=1), 2)
    run_sync()
    annotators[0].submit_annotation(get_remote_task_id(settled), "no")
    run_sync()
    owner.call_api("DELETE", f"projects/{get_remote_project_id()}/")

    assert "no longer in Label Studio" in run_sync().problems[0]
    assert "close the campaign" in Project.objects.get().error
    assert get_counts(run_sync()) == {"projects_created": 1, "sent": 1}
    assert (get_verdict(settled), Project.objects.get().error) == ("no", "")


def test_a_sync_with_no_changes_makes_three_requests_at_any_task_count(owner, monkeypatch):
    monkeypatch.setattr(rest, "PAGE_SIZE", 5)
    monkeypatch.setattr(pull, "CURSOR_MARGIN", timedelta(hours=1))
    create_sports_questions(create_channel_campaign(), 23)
    run_sync()
    assert run_sync().request_count == 3

    owner.call_api(
        "POST", f"projects/{get_remote_project_id()}/import", [{"hypothesis": "theirs", "text": "theirs"}]
    )
    assert run_sync().request_count == 2 + 5
    assert run_sync().request_count == 3
    assert len(owner.list_tasks(get_remote_project_id())) == 24


def test_an_export_gives_the_votes_that_a_sync_would(owner, annotators):
    (question,) = create_sports_questions(create_channel_campaign(), 1)
    run_sync()
    annotators[0].submit_annotation(get_remote_task_id(question), "yes")
    annotators[1].submit_annotation(get_remote_task_id(question), "no")
    annotators[2].skip_task(get_remote_task_id(question))
    exported = json.dumps(
        owner.call_api("GET", f"projects/{get_remote_project_id()}/export", exportType="JSON")
    ).encode()

    assert get_counts(import_export_file(exported)) == {"vote": 2, "skip": 1}
    assert get_counts(run_sync()) == {}
    assert get_counts(import_export_file(exported)) == {"known": 3}
    assert {account.name for account in get_accounts()} == {annotator.email for annotator in annotators[:3]}


def test_tasks_show_their_guideline_and_votes_record_its_version(owner, annotators):
    campaign, guideline = create_channel_campaign(), create_guideline("Names a <b>sport</b>.", ["A rally"])
    started, unstarted = create_sports_questions(campaign, 2, guideline_id=guideline.pk, expected_answer="no")
    create_sports_questions(campaign, 1, gold_answer="yes")
    run_sync()
    project = owner.call_api("GET", f"projects/{get_remote_project_id()}/")
    assert "$guideline" in project["label_config"] and "keeper" not in project["expert_instruction"]
    tasks = owner.list_tasks(get_remote_project_id())
    assert {task["data"]["guideline"] for task in tasks} == {guideline.get_current_version().format_text()}
    assert {(*sorted(task["data"]), *task["meta"], *task["predictions"]) for task in tasks} == {
        ("guideline", "hypothesis", "text", "differentia")
    }

    annotators[0].submit_annotation(get_remote_task_id(started), "yes")
    revise_guideline(guideline, "Clarified.", [], [])
    assert get_counts(run_sync()) == {"vote": 1, "outdated": 2, "sent": 2}
    assert (
        owner.call_api("GET", f"tasks/{get_remote_task_id(unstarted)}/")["data"]["guideline"] == "Clarified."
    )
    annotators[1].submit_annotation(get_remote_task_id(started), "yes")
    annotators[1].submit_annotation(get_remote_task_id(unstarted), "no")
    run_sync()
    numbers = Vote.objects.order_by("question").values_list("guideline_version__number", flat=True)
    assert (list(numbers), get_verdict(started), get_verdict(unstarted)) == ([1, 1, 2], "yes", "no")


def test_a_campaign_is_deleted_only_once_its_remote_tasks_are_deleted():
    campaign = create_channel_campaign()
    create_sports_questions(campaign, 1)
    run_sync()
    with pytest.raises(InputError, match="tasks in Label Studio"):
        delete_campaign(campaign)
    update_campaign(campaign, status="closed")
    run_sync()
    delete_campaign(campaign)
    assert not Project.objects.exists()
