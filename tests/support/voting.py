"""Factories for campaigns, questions and votes, and a client for the voting API."""

import json
from datetime import timedelta

from django.utils import timezone

from annotation.db.staging import create_staging_table
from annotation.files import ChunkedTable, Table
from annotation.voting.imports import votes as vote_imports
from annotation.voting.models import Lease
from annotation.voting.services.campaigns import create_campaign
from annotation.voting.services.questions import QuestionSpec, create_questions
from annotation.voting.services.votes import record_vote
from inference.progress import ignore_progress


def make_campaign(**fields):
    return create_campaign("Test campaign", None, approved=True, **{"open_to_all": True, **fields})


def make_questions(campaign, count=1, hypothesis="is about sports", **options):
    subjects = ({"hypothesis": hypothesis, "text": f"Text {index}"} for index in range(count))
    return create_questions(campaign, [QuestionSpec("holds", subject, **options) for subject in subjects])


def record_votes(question, workers, *choices):
    """Record one vote for each of `choices`, by the first of `workers`, and return the votes."""
    votes = [record_vote(question, worker, choice) for worker, choice in zip(workers, choices, strict=False)]
    question.refresh_from_db()
    return votes


def import_votes(campaign, votes):
    """Import (question id, worker name, choice) rows, and return the number of new votes."""
    cells = [list(map(str, column)) for column in zip(*votes, strict=True)]
    file = ChunkedTable([Table("votes.csv", vote_imports.COLUMNS, cells, range(1, len(votes) + 1))])
    with create_staging_table(vote_imports.STAGING_COLUMNS) as staging_table:
        vote_imports.stage_rows(campaign, file, staging_table)
        counts = []
        vote_imports.import_rows(
            campaign, staging_table, None, ignore_progress, lambda _, count: counts.append(count)
        )
        return sum(counts)


def make_group(campaign, hypotheses, row_index=0, **options):
    """Add one question for each hypothesis about the same text."""
    subjects = ({"hypothesis": hypothesis, "text": f"Row {row_index}"} for hypothesis in hypotheses)
    return create_questions(
        campaign, [QuestionSpec("holds", subject, group=row_index, **options) for subject in subjects]
    )


def expire_leases():
    Lease.objects.update(expires_at=timezone.now() - timedelta(seconds=1))


class Voter:
    """Votes through the REST API. `api` is a signed-in API client or page client."""

    def __init__(self, api, campaign):
        self.api, self.url = api, f"/api/work/{campaign.pk}/"
        self.post("next")

    def post(self, action, **body):
        response = self.api.post(f"{self.url}{action}/", json.dumps(body), content_type="application/json")
        assert response.status_code == 200, response.content
        self.assignment = response.json()
        return self.assignment

    @property
    def texts(self):
        return [question["parts"][1]["text"] for question in self.assignment["questions"]]

    @property
    def lease(self):
        return self.assignment["questions"][0]["lease"]

    @property
    def screen(self):
        questions = self.assignment["questions"]
        return [question for question in questions if question["screen"] == questions[0]["screen"]]

    def submit_answer(self, choice, **fields):
        self.last_lease = self.lease
        return self.post("answer", lease=self.last_lease, choice=choice, **fields)

    def submit_screen(self, *choices):
        self.last_lease = self.lease
        pairs = zip(self.screen, choices, strict=True)
        self.last_answers = [{"lease": question["lease"], "choice": choice} for question, choice in pairs]
        return self.post("answer-screen", answers=self.last_answers)
