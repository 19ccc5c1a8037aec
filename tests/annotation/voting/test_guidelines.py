import pytest

from annotation.voting.kinds import KINDS
from annotation.voting.services.guidelines import create_guideline, erase_guidelines, revise_guideline
from inference.errors import InputError
from support.voting import make_campaign, make_questions


@pytest.fixture
def guideline(db):
    return create_guideline("Names a sport.", ["A late penalty"], ["A parking penalty", " "])


def get_guide(voter):
    return voter.assignment["questions"][0]["guide"]


def test_a_guideline_replaces_the_generic_example_until_it_is_erased(campaign, guideline, start_voting):
    make_questions(campaign, guideline_id=guideline.pk)
    voter = start_voting(campaign)
    assert get_guide(voter) == (
        "Names a sport.\n\nYes, for example:\n• A late penalty\n\nNo, for example:\n• A parking penalty"
    )
    erase_guidelines([guideline.pk])
    voter.post("next")
    assert get_guide(voter) == KINDS["holds"].guide


def test_each_vote_records_the_version_that_its_voter_was_shown(campaign, guideline, start_voting):
    make_questions(campaign, 5, guideline_id=guideline.pk)
    voter = start_voting(campaign)
    revise_guideline(guideline, "Second.", [], [])
    guides = []
    for index in range(4):
        if index == 3:
            revise_guideline(guideline, "Third.", [], [])
            voter.post("next")
        guides.append(get_guide(voter)[:6])
        voter.submit_answer("yes")
    assert guides == ["Names ", "Names ", "Second", "Third."]
    numbers = campaign.votes.filter_live().order_by("pk").values_list("guideline_version__number", flat=True)
    assert list(numbers) == [1, 1, 2, 3]


def test_unchanged_content_adds_no_version(guideline):
    version = revise_guideline(guideline, "Names a sport. ", ["A late penalty"], ["A parking penalty"])
    assert (version.number, guideline.versions.count()) == (1, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (("x" * 5001, [], []), "5,001 characters"),
        (("", ["x"] * 21, []), "21 “yes” examples"),
        (("", [], ["x" * 2001]), "2,001 characters"),
        (("\0", [], []), "NUL"),
    ],
)
def test_content_past_a_limit_is_refused(guideline, content, cause):
    with pytest.raises(InputError, match=cause):
        revise_guideline(guideline, *content)


def test_gold_shows_its_hypothesiss_guideline(guideline, start_voting):
    campaign = make_campaign(gold_share=0.5)
    make_questions(campaign, 15, guideline_id=guideline.pk)
    make_questions(campaign, 15, gold_answer="yes")
    voter = start_voting(campaign)
    for _ in range(15):
        assert get_guide(voter).startswith("Names a sport.")
        voter.submit_answer("yes")
    assert campaign.votes.filter(correct=True).exists()
