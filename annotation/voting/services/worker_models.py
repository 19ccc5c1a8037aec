"""Refits the weighted rule's Dawid-Skene model, and refreshes the verdicts that depend on it."""

from collections import defaultdict
from itertools import batched

from django.db.models import Count, Q

from annotation.voting.models import Campaign, Enrolment, Question, Rule
from annotation.voting.selectors.verdicts import BATCH_SIZE, get_question_rows
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.quality import pause_enrolment
from annotation.voting.services.verdicts import refresh_verdicts, refresh_verdicts_in_batches
from inference.voting.dawid_skene_fit import FitResult, QuestionVotes, fit_dawid_skene, is_refit_due
from inference.voting.decision import Ballot


def fit_worker_model_if_due(campaign: Campaign) -> None:
    """Refit the model if the campaign's votes have grown by a tenth since the last fit."""
    if is_refit_due(campaign.votes.filter_counted().count(), campaign.fitted_vote_count):
        fit_worker_model(campaign)


def fit_worker_model(campaign: Campaign) -> None:
    """Fit the model, pause the workers at chance level, and refresh every question that has votes.

    The fit holds no lock, and the refresh holds it for one batch at a time, so that voting continues.
    """
    ballots: dict[int, list[Ballot]] = defaultdict(list)
    for question_id, worker_id, choice in campaign.votes.filter_counted().values_list(
        "question", "worker", "choice"
    ):
        ballots[question_id].append(Ballot(worker_id, choice))
    questions = campaign.questions.filter(pk__in=campaign.votes.values("question"))
    rows = questions.exclude(hold=Question.Hold.DISCARDED).values_list(
        "pk", "choices", "gold_answer", "ruling"
    )
    fit = fit_dawid_skene(
        QuestionVotes(choices, ballots[question_id], gold_answer or ruling)
        for question_id, choices, gold_answer, ruling in rows
    )
    _store_fit(campaign.pk, fit)
    for question_ids in batched(ballots, BATCH_SIZE):
        with lock_campaign(campaign.pk) as locked_campaign:
            refresh_verdicts(locked_campaign, get_question_rows(question_ids))
    # Written last, so that the refit is still due after a crash.
    Campaign.objects.filter(pk=campaign.pk).update(fitted_vote_count=sum(map(len, ballots.values())))


def _store_fit(campaign_id: int, fit: FitResult) -> None:
    with lock_campaign(campaign_id) as campaign:
        campaign.crowd_parameters = fit.model.to_crowd_json()
        campaign.save(update_fields=["crowd_parameters"])
        enrolments = list(campaign.enrolments.all())
        for enrolment in enrolments:
            enrolment.confusion_matrices = fit.model.worker_confusions.get(enrolment.worker_id, {})
            # A worker whom an admin has resumed is not paused again.
            can_pause = enrolment.status == Enrolment.Status.ACTIVE and not enrolment.resumed_at
            if can_pause and enrolment.worker_id in fit.low_skill_worker_ids:
                pause_enrolment(enrolment, "Their votes are no better than guesses")
        Enrolment.objects.bulk_update(enrolments, ["confusion_matrices"], batch_size=BATCH_SIZE)


def decide_open_weighted_questions(campaign: Campaign) -> None:
    """Give each open weighted question with votes its most probable answer. The caller holds the lock.

    It lowers the question's vote limit to its vote count.
    """
    questions = campaign.questions.filter(rule=Rule.WEIGHTED, status=Question.Status.OPEN, gold_answer="")
    is_counted = Q(votes__retracted_at=None, votes__excluded=False)
    rows = questions.annotate(vote_count=Count("votes", filter=is_counted)).filter(vote_count__gt=0)
    ids_by_vote_count: dict[int, list[int]] = defaultdict(list)
    for question_id, vote_count in rows.values_list("pk", "vote_count"):
        ids_by_vote_count[vote_count].append(question_id)
    for vote_count, question_ids in ids_by_vote_count.items():
        group = Question.objects.filter(pk__in=question_ids)
        group.update(vote_limit=vote_count)
        refresh_verdicts_in_batches(campaign, group)
