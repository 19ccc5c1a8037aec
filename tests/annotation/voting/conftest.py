import pytest

from support.voting import Voter, make_campaign, make_questions


@pytest.fixture
def campaign(db):
    return make_campaign()


@pytest.fixture
def question(campaign):
    return make_questions(campaign)[0]


@pytest.fixture
def crowdworkers(make_user):
    return [make_user("crowdworker") for _ in range(5)]


@pytest.fixture
def start_voting(api_as):
    return lambda campaign, user="crowdworker": Voter(api_as(user), campaign)
