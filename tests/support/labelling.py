"""Model-written texts with known labels, and voters who know them."""

import csv
import io
from itertools import product

from annotation.labelling.jobs import run_learning_steps
from annotation.voting.selectors.questions import get_answerable_questions
from annotation.voting.services.votes import record_vote
from support.texts import COOKING, SPORTS, TIME_PHRASES

OFFICE = [
    " ".join(words)
    for words in product(
        ["The clerk", "Our manager", "A visitor", "The lawyer", "My neighbour", "The plumber"],
        ["signed the lease", "lost a key", "painted the wall", "paid the invoice", "missed the train"],
        TIME_PHRASES,
    )
]
TEXTS = [*SPORTS, *COOKING, *OFFICE]
POSITIVES = {"is about sports": set(SPORTS), "is about cooking": set(COOKING)}


def get_true_answer(hypothesis, text):
    return "yes" if text in POSITIVES.get(hypothesis, ()) else "no"


def encode_csv(rows):
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue().encode()


def read_csv_response(response):
    assert response.status_code == 200, response.content
    return list(csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig"))))


def run_steps(project):
    """Run the pending learning steps in this process, as a worker of the short queue would."""
    run_learning_steps(project.campaign_id)
    project.refresh_from_db()


def submit_open_answers(project, voters, get_answer=get_true_answer):
    """Let each voter answer all that is open to them, then run the steps. Return the number of votes."""
    vote_count = 0
    for voter in voters:
        for question in get_answerable_questions(voter).filter(campaign=project.campaign_id):
            record_vote(question, voter, get_answer(**question.subject))
            vote_count += 1
    run_steps(project)
    return vote_count


def submit_answers_until_finished(project, voters, get_answer=get_true_answer):
    while not project.finished_at:
        assert submit_open_answers(project, voters, get_answer), "Unfinished, but no question is open."
