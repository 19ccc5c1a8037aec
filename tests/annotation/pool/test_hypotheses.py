import pytest

from annotation.jobs.models import Job
from annotation.pool.models import Hypothesis, Idea, Sample
from annotation.pool.selectors.counters import apply_live_counters, get_live_counters, get_pool_counts
from annotation.pool.selectors.hypotheses import find_hypothesis
from annotation.pool.selectors.search import search_hypotheses, search_samples
from annotation.pool.selectors.verified import count_verdicts_since, iter_verified_samples
from annotation.pool.services.counters import refresh_stale_counters
from annotation.pool.services.hypotheses import (
    add_hypothesis,
    change_tags,
    edit_hypothesis,
    restore_hypotheses,
    retire_hypotheses,
)
from annotation.pool.services.ideas import decide_idea
from annotation.pool.services.samples import (
    add_near_misses,
    add_real_samples,
    add_written_samples,
    discard_sample,
    edit_sample,
    erase_source,
)
from annotation.pool.services.starter import load_starter_pool
from annotation.voting.models import Question, Vote
from annotation.voting.services.campaigns import (
    create_campaign,
    get_or_create_default_campaign,
    update_campaign,
)
from annotation.voting.services.questions import QuestionSpec, create_questions
from annotation.voting.services.votes import record_skip, retract_vote
from inference.errors import InputError


def get_status(hypothesis):
    (row,) = apply_live_counters(Hypothesis.objects.filter(pk=hypothesis.pk))
    assert list(search_hypotheses(status=row.status)) == [row]
    return row.status


def test_the_starter_pool_loads_once_starts_nothing_and_respects_edits(curator):
    assert load_starter_pool() >= 302
    edit_hypothesis(Hypothesis.objects.get(text="is about sports"), curator, text="is about team games")
    retire_hypotheses(Hypothesis.objects.filter(text="is polite"), curator)
    assert load_starter_pool() == 0
    assert not Job.objects.exists()
    assert Hypothesis.objects.get(text="is rude").origin == "model"


@pytest.mark.parametrize("text", ["", " . ", "a\x00b", "x" * 301, "IS ABOUT  Sports."])
def test_a_bad_or_known_wording_is_refused(sports, curator, text):
    with pytest.raises(InputError):
        add_hypothesis(text, curator)
    assert Hypothesis.objects.count() == 1


def test_status_follows_votes_and_retractions(sports, curator, vote):
    assert get_status(sports) == "new"
    add_written_samples(sports, [f"Stew {n}" for n in range(5)], curator, holds=False, vouched=True)
    assert get_status(sports) == "short"
    samples = add_written_samples(sports, [f"Goal {n}" for n in range(5)], curator, holds=True)
    assert get_status(sports) == "voting"
    votes = [vote(sample, "yes") for sample in samples]
    assert get_status(sports) == "ready"
    assert (get_pool_counts().positives, count_verdicts_since(None)) == (5, 10)
    refresh_stale_counters()
    retract_vote(votes[0][0])
    assert get_status(sports) == "voting"


def test_latest_verdicts_are_counted_live_and_the_periodic_refresh_stores_all(sports, curator, vote):
    for hypothesis in (sports, add_hypothesis("is kind", curator)):
        vote(add_written_samples(hypothesis, ["Well played."], curator, holds=True)[0], "yes")
    positives = Hypothesis.objects.order_by("pk").values_list("positives", flat=True)
    assert [(pk, row.positives) for pk, row in get_live_counters(1).items()] == [(hypothesis.pk, 1)]
    assert list(positives.all()) == [0, 0]
    refresh_stale_counters()
    assert list(positives.all()) == [1, 1]


def test_a_sample_voted_down_is_a_hard_negative(sports, curator, vote):
    (sample,) = add_written_samples(sports, ["Stocks rallied."], curator, holds=True)
    vote(sample, "no")
    assert list(search_samples(label="hard_negative")) == [sample]
    assert [(row.text, row.holds, row.inferred) for row in iter_verified_samples()] == [
        ("Stocks rallied.", False, False)
    ]


def test_rewording_before_any_vote_asks_about_the_new_wording(sports, curator):
    add_written_samples(sports, ["Goal!"], curator, holds=True)
    assert edit_hypothesis(sports, curator, text="is about football").pk == sports.pk
    (question,) = Question.objects.filter(status="open")
    assert (question.subject["hypothesis"], question.author) == ("is about football", curator)
    assert sports.history.filter(before="is about sports", after="is about football", user=curator).exists()


def test_rewording_after_a_vote_makes_a_new_hypothesis(sports, curator, vote):
    (sample,) = add_written_samples(sports, ["Goal!"], curator, holds=True)
    vote(sample, "yes")
    new = edit_hypothesis(sports, curator, text="is about football")
    sports.refresh_from_db()
    assert (new.replaces, new.tags, new.samples.count()) == (sports, ["topic"], 0)
    assert (sports.text, sports.status, sports.positives) == ("is about sports", "retired", 1)


def test_a_refused_rewording_leaves_the_questions_open(sports, curator):
    add_hypothesis("is polite", curator)
    add_written_samples(sports, ["Goal!"], curator, holds=True)
    with pytest.raises(InputError, match="already holds"):
        edit_hypothesis(sports, curator, text="is polite")
    assert Question.objects.get().status == "open"


def test_retiring_stops_voting_and_training_until_it_is_restored(sports, curator, vote):
    decided, _ = add_written_samples(sports, ["Goal!", "Ace!"], curator, holds=True)
    vote(decided, "yes")
    retire_hypotheses(Hypothesis.objects.all(), curator)
    assert not Question.objects.filter(status="open") and not list(iter_verified_samples())
    restore_hypotheses(Hypothesis.objects.all(), curator)
    assert Question.objects.filter(status="open").count() == len(list(iter_verified_samples())) == 1


def test_bulk_tagging_records_only_what_changed(sports, curator):
    add_hypothesis("is polite", curator, tags=["mine"])
    assert change_tags(Hypothesis.objects.all(), curator, add=["Mine "]) == 1
    assert search_hypotheses(tag="mine").count() == 2
    assert list(search_hypotheses(q="COOKING about")) == [sports]


def test_editing_or_discarding_a_sample_keeps_its_votes(sports, curator, vote):
    (old,) = add_written_samples(sports, ["Gaol!"], curator, holds=True)
    vote(old, "yes")
    new = edit_sample(old, "Goal!", curator)
    assert [(row.text, row.label) for row in search_samples()] == [("Goal!", None)]
    discard_sample(new, curator)
    assert not search_samples() and not Question.objects.filter(status="open")
    assert (Sample.objects.count(), Vote.objects.count()) == (2, 2)


def test_erasing_a_source_deletes_every_copy_of_its_texts(sports, curator, vote):
    questions = create_questions(
        get_or_create_default_campaign(),
        [QuestionSpec("holds", {"hypothesis": sports.text, "text": "Secret match"})],
    )
    (real,) = add_real_samples(sports, questions, source="dataset:1")
    assert add_real_samples(sports, questions, source="dataset:1") == []
    vote(real, "yes")
    assert [row.is_real_text for row in iter_verified_samples()] == [True]
    (near_miss,) = add_near_misses(real, ["Secret meeting"], written_by="model")
    edit_sample(near_miss, "Secret meetings", curator)
    add_written_samples(sports, ["Goal!"], curator, holds=True)
    assert erase_source("dataset:1") == 3
    assert [row.text for row in Sample.objects.all()] == ["Goal!"]
    assert "Secret" not in str([list(Question.objects.values()), list(sports.history.values())])


def test_samples_go_to_the_default_campaign_once_their_own_is_closed(sports, curator):
    campaign = create_campaign("Paid", curator, approved=True)
    Hypothesis.objects.update(campaign=campaign)
    assert add_written_samples(sports, ["Goal!"], curator, holds=True)[0].question.campaign == campaign
    update_campaign(campaign, status="closed")
    assert add_written_samples(sports, ["Ace!"], curator, holds=True)[0].question.campaign.is_default


def test_a_reported_sample_still_waits_for_a_curator_after_retiring_and_restoring(sports, curator, make_user):
    (sample,) = add_written_samples(sports, ["Foul words"], curator, holds=True)
    for _ in range(2):
        record_skip(sample.question, make_user(), reported=True)
    retire_hypotheses(Hypothesis.objects.all(), curator)
    restore_hypotheses(Hypothesis.objects.all(), curator)
    assert Question.objects.get().status == "review"


def test_changing_letter_case_after_votes_makes_a_new_hypothesis(curator, vote):
    country = add_hypothesis("is about Turkey", curator)
    vote(add_written_samples(country, ["Ankara is the capital."], curator, holds=True)[0], "yes")
    bird = edit_hypothesis(country, curator, text="is about turkey")
    assert (bird.replaces, bird.positives, list(iter_verified_samples())) == (country, 0, [])
    assert [find_hypothesis(f"is about {name}") for name in ("Turkey", "turkey", "TURKEY")] == [
        country,
        bird,
        bird,
    ]


def test_changing_letter_case_before_votes_asks_the_new_wording(sports, curator):
    add_written_samples(sports, ["Goal!"], curator, holds=True)
    assert edit_hypothesis(sports, curator, text="is about Sports") == sports
    assert Question.objects.get(status="open").topic == "is about Sports"


def test_rewording_and_back_restores_the_verdicts(sports, curator, vote):
    vote(add_written_samples(sports, ["Goal!"], curator, holds=True)[0], "yes")
    reworded = edit_hypothesis(sports, curator, text="is about football")
    assert edit_hypothesis(reworded, curator, text="is about sports", contrast="is dull") == sports
    assert [(row.hypothesis, row.contrast) for row in iter_verified_samples()] == [
        ("is about sports", "is dull")
    ]
    assert list(search_hypotheses()) == [sports]


def test_accepting_an_idea_restores_a_retired_hypothesis_of_that_wording(sports, curator):
    retire_hypotheses(Hypothesis.objects.all(), curator)
    decide_idea(Idea.objects.create(text=sports.text), curator, accept=True)
    assert get_status(sports) == "new"


def test_samples_are_found_by_common_and_by_rare_words(sports, curator):
    add_written_samples(sports, [f"Goal number{n}" for n in range(9)], curator, holds=True, vouched=True)
    assert [row.text for row in search_samples("GOAL -number8")[:2]] == ["Goal number7", "Goal number6"]
    assert [row.text for row in search_samples("number3 or number5")] == ["Goal number5", "Goal number3"]
    assert search_samples("number3", hypothesis=sports.pk).count() == 1
    assert not search_samples("nowhere")
