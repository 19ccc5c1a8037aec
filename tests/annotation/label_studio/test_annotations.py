"""The outcome of each kind of annotation. These tests pass in listings directly, and need no server."""

import json
import random
from decimal import Decimal

import pytest

from annotation.label_studio.client.labelling_config import parse_choice
from annotation.label_studio.models import Annotation
from annotation.label_studio.selectors.annotations import get_accounts, get_held_annotations
from annotation.label_studio.selectors.tasks import count_affordable_tasks, is_accepting_votes
from annotation.label_studio.services.imports import import_export_file
from annotation.label_studio.services.retractions import resolve_held_retractions
from annotation.voting.models import Enrolment, Vote
from annotation.voting.services.votes import record_vote
from annotation.voting.services.workers import link_account
from inference.errors import InputError
from support.label_studio import build_result
from support.label_studio_campaigns import (
    build_annotation,
    build_exported_task,
    create_channel_campaign,
    create_sports_questions,
    get_counts,
    get_outcomes,
    get_verdict,
    get_vote_choices,
    sync_listing,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def question():
    return create_sports_questions(create_channel_campaign(), 1)[0]


@pytest.mark.parametrize(
    ("submitted", "choice"),
    [
        (build_result("yes"), "yes"),
        (build_result("No"), "no"),
        ([{"from_name": "notes", "value": {"text": ["hm"]}}, *build_result("no")], "no"),
        ([], ""),
        (None, ""),
        (build_result(), ""),
        ([7, None, {"from_name": "answer", "value": 3}], ""),
        (build_result("perhaps"), None),
        (build_result("yes", "no"), None),
        (build_result(["yes"]), None),
    ],
)
def test_a_result_is_one_known_choice_or_no_vote(submitted, choice):
    assert parse_choice(submitted, "holds", ["yes", "no"]) == choice


def test_an_annotator_may_be_a_number_or_an_object(question):
    sync_listing(
        question,
        build_annotation(1, 5, "yes"),
        build_annotation(2, 5, "no", completed_by={"id": 5, "email": "a@b.c"}),
    )
    assert get_outcomes(question) == ["vote", "second_vote"]


def test_an_edit_by_someone_else_leaves_the_authors_answer(question):
    sync_listing(question, build_annotation(1, 5, "yes"))
    assert (
        sync_listing(question, build_annotation(1, 5, "yes", edit_count=1, updated_by=6, ground_truth=True))
        == {}
    )
    assert sync_listing(question, build_annotation(1, 5, "no", edit_count=2, updated_by=6)) == {
        "someone_else": 1
    }
    assert sync_listing(question, build_annotation(1, 6, "no", edit_count=3)) == {"someone_else": 1}
    assert get_vote_choices(question) == ["yes"]

    assert sync_listing(question, build_annotation(1, 5, "no", edit_count=4)) == {"edits": 1}
    assert (get_vote_choices(question), get_outcomes(question)) == (["no"], ["vote"])


def test_a_second_vote_counts_once_the_first_is_deleted(question):
    sync_listing(question, build_annotation(1, 5, "yes"), build_annotation(2, 5, "no"))
    assert sync_listing(question, build_annotation(2, 5, "no")) == {"retracted": 1}
    assert get_vote_choices(question) == ["no"]
    assert sync_listing(question) == {"retracted": 1}
    assert get_vote_choices(question) == []


def test_emptying_an_answer_is_held_like_deleting_it(question):
    sync_listing(question, build_annotation(1, 5, "yes"), build_annotation(2, 6, "yes"))
    assert sync_listing(question, build_annotation(1, 5, "yes"), build_annotation(2, 6, edit_count=1)) == {
        "empty": 1,
        "held": 1,
    }
    assert get_verdict(question) == "yes"

    sync_listing(question, build_annotation(1, 5, "yes"), build_annotation(2, 6, "yes", edit_count=2))
    assert not get_held_annotations()


def test_a_deletion_that_leaves_the_verdict_needs_no_admin(question):
    sync_listing(question, *[build_annotation(n, n, "yes") for n in (1, 2, 3)])
    assert sync_listing(question, build_annotation(1, 1, "yes"), build_annotation(2, 2, "yes")) == {
        "retracted": 1
    }
    assert get_verdict(question) == "yes"


def test_a_kept_vote_counts_and_is_not_held_again(question, admin):
    sync_listing(question, build_annotation(1, 5, "yes"), build_annotation(2, 6, "yes"))
    assert sync_listing(question) == {"held": 2}
    ids = list(get_held_annotations().values_list("pk", flat=True))
    assert resolve_held_retractions(ids, admin, retract=False) == 2
    assert resolve_held_retractions(ids, admin, retract=True) == 0
    assert sync_listing(question) == {}
    assert get_verdict(question) == "yes"


def test_deletions_across_syncs_count_towards_the_retraction_limit():
    questions = create_sports_questions(create_channel_campaign(), 7)
    for question in questions:
        sync_listing(question, build_annotation(question.pk, 5, "yes"))
    assert [sync_listing(question) for question in questions] == [{"retracted": 1}] * 5 + [{"held": 1}] * 2


def test_an_annotation_that_reappears_counts_again(question):
    for annotations, expected in [
        ([build_annotation(1, 5, "no")], ["no"]),
        ([], []),
        ([build_annotation(1, 5, "no")], ["no"]),
    ]:
        sync_listing(question, *annotations)
        assert get_vote_choices(question) == expected


def test_a_linked_person_counts_once_and_never_on_their_own_sample(make_user):
    curator = make_user("curator")
    campaign = create_channel_campaign()
    before, after = create_sports_questions(campaign, 2)
    (own_question,) = create_sports_questions(campaign, 1, author_id=curator.pk)
    record_vote(before, curator, "yes")
    record_vote(after, curator, "yes")
    sync_listing(before, build_annotation(1, 5, "yes"))
    assert get_verdict(before) == "yes"

    link_account(get_accounts().get(), curator)
    assert (get_vote_choices(before), get_verdict(before)) == (["yes"], "")
    assert sync_listing(after, build_annotation(2, 5, "no")) == {"second_vote": 1}
    assert sync_listing(own_question, build_annotation(3, 5, "no")) == {"own_sample": 1}
    assert sync_listing(after) == {}
    assert get_vote_choices(after) == ["yes"]


def test_accounts_are_paid_and_enrolled_like_any_crowdworker():
    (question,) = create_sports_questions(
        create_channel_campaign(pay_per_vote=Decimal(2), budget=Decimal(100)), 1
    )
    sync_listing(question, build_annotation(1, 5, "yes", lead_time=10**400), build_annotation(2, 5, "yes"))
    sync_listing(
        question, build_annotation(1, 5, "no", edit_count=1, lead_time="soon"), build_annotation(2, 5, "yes")
    )
    assert list(Enrolment.objects.values_list("answered", "earned")) == [(1, 2)]


@pytest.mark.parametrize("seed", range(5))
def test_each_accounts_first_remaining_annotation_is_its_vote_after_any_sync(seed, admin):
    (question,) = create_sports_questions(create_channel_campaign(votes_per_question=5), 1)
    rng, remote_annotations = random.Random(seed), {}
    for step in range(1, 30):
        if not remote_annotations or rng.random() < 0.5:
            remote_annotations[step] = (rng.randrange(4), rng.choice(["yes", "no"]), 0)
        elif rng.random() < 0.5:
            del remote_annotations[rng.choice(list(remote_annotations))]
        else:
            edited = rng.choice(list(remote_annotations))
            remote_annotations[edited] = (remote_annotations[edited][0], rng.choice(["yes", "no"]), step)
        if rng.random() < 0.5:
            sync_listing(
                question,
                *[
                    build_annotation(n, account, choice, edit_count=edits)
                    for n, (account, choice, edits) in remote_annotations.items()
                ],
            )
            resolve_held_retractions(
                list(get_held_annotations().values_list("pk", flat=True)), admin, retract=True
            )
            first_choices = {account: choice for account, choice, _ in reversed(remote_annotations.values())}
            assert sorted(get_vote_choices(question)) == sorted(first_choices.values())


@pytest.mark.parametrize(
    ("pay", "budget", "tasks"), [(0, None, None), (0, 0, None), (0, 10, None), (1, 10, 3), (1, 2, 0)]
)
def test_only_a_paid_campaigns_budget_limits_what_is_sent(pay, budget, tasks):
    campaign = create_channel_campaign(pay_per_vote=Decimal(pay), budget=budget)
    assert is_accepting_votes(campaign)
    assert count_affordable_tasks(campaign) == tasks


def test_an_old_export_undoes_no_edit_or_deletion():
    (question,) = create_sports_questions(create_channel_campaign(votes_per_question=5), 1)
    old_export = build_exported_task(question, build_annotation(1, 5, "yes"), build_annotation(2, 6, "no"))
    sync_listing(question, build_annotation(1, 5, "yes"), build_annotation(2, 6, "no"))
    sync_listing(question, build_annotation(1, 5, "no", edit_count=1), build_annotation(3, 7, "yes"))
    assert get_counts(import_export_file(json.dumps([old_export]).encode())) == {"known": 2}
    assert get_vote_choices(question) == ["no", "yes"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_is_read_in_any_encoding(question, encoding):
    task = build_exported_task(question, build_annotation(1, 5, "yes"))
    text = json.dumps([task, task, {"id": 9, "annotations": []}], indent=1).replace("\n", "\r\n")
    assert get_counts(import_export_file(text.encode(encoding))) == {"vote": 1, "known": 1, "other_tasks": 1}


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda task: [], "holds no tasks"),
        (lambda task: 7, "holds no tasks"),
        (lambda task: [task, {"id": 2, "text": "x", "answer": "yes"}], "task 2, “annotations”.*not JSON-MIN"),
        (lambda task: [task, "x"], "task 2"),
        (lambda task: [{**task, "id": 10**30}], "task 1, “id”"),
        (lambda task: [{**task, "annotations": [{"id": 1}]}], "“annotations”, number 1, “created_at”"),
        (
            lambda task: [
                {**task, "annotations": [build_annotation(1, 5, updated_at="0001-01-01T00:00+09:00")]}
            ],
            "updated_at",
        ),
        (lambda task: [{**task, "meta": {"differentia": "unknown"}}], "None of the tasks"),
    ],
)
def test_a_bad_export_names_the_location_and_imports_nothing(question, corrupt, message):
    with pytest.raises(InputError, match=message):
        import_export_file(
            json.dumps(corrupt(build_exported_task(question, build_annotation(1, 5, "yes")))).encode()
        )
    assert not Vote.objects.exists()
    assert not Annotation.objects.exists()
