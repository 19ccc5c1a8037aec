import pytest

from annotation.accounts.models import Role
from annotation.pool.services.hypotheses import add_hypothesis
from annotation.voting.services.votes import record_vote


@pytest.fixture
def curator(make_user):
    return make_user(Role.CURATOR)


@pytest.fixture
def sports(curator):
    return add_hypothesis("is about sports", curator, contrast="is about cooking", tags=["topic"])


@pytest.fixture
def vote(make_user):
    """Decide a sample by the votes of two of three crowdworkers."""
    workers = [make_user(Role.CROWDWORKER) for _ in range(2)]

    def cast_votes(sample, choice):
        return [record_vote(sample.question, worker, choice) for worker in workers]

    return cast_votes
