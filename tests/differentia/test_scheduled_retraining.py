"""From votes to a comparison by the retrained model, with the real schedule, training process and gate."""

from annotation.jobs.tasks import run_periodic_task
from annotation.pool.services.hypotheses import get_or_add_hypothesis
from annotation.pool.services.samples import add_real_samples
from annotation.registry.selectors import get_active_versions
from annotation.training.selectors import get_runs
from annotation.voting.kinds import Kind
from annotation.voting.services.campaigns import get_or_create_default_campaign, update_campaign
from annotation.voting.services.questions import QuestionSpec, create_questions
from annotation.voting.services.votes import record_vote
from inference.studies import defaults
from support.training import CUSTOM_HYPOTHESIS, TEMPLATES, create_ticket_examples

SCHEDULE_TASK = "annotation.training.services.schedules.start_due_runs"
UNSEEN_GROUPS = {
    "group_a": ["cow", "sheep", "pig", "duck", "pony", "kitten"],
    "group_b": ["chair", "desk", "radio", "toaster", "truck", "printer"],
}


def test_votes_start_a_run_whose_version_serves_the_next_comparison(api_as, make_user, run_jobs, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_PRECISION", "float32")  # skips the export of both models to int8
    admin, analyst, voter = api_as("admin"), api_as("analyst"), make_user("crowdworker")
    examples = create_ticket_examples()  # enough for the test split to decide without cross-validation
    schedule = {"enabled": True, "new_verdicts": len(examples)}
    assert admin.patch("/api/training/schedules/verifier/", schedule).status_code == 200
    update_campaign(get_or_create_default_campaign(), votes_per_question=1)
    subjects = [{"hypothesis": CUSTOM_HYPOTHESIS, "text": example.text} for example in examples]
    questions = create_questions(
        get_or_create_default_campaign(), [QuestionSpec(Kind.HOLDS, subject) for subject in subjects]
    )
    add_real_samples(get_or_add_hypothesis(CUSTOM_HYPOTHESIS, admin.user), questions, source="tickets")

    for question, example in zip(questions, examples, strict=True):
        if question == questions[-1]:
            run_periodic_task(SCHEDULE_TASK)
            assert not get_runs().exists()
        record_vote(question, voter, "yes" if example.holds else "no")
    run_periodic_task(SCHEDULE_TASK)
    run_jobs()
    result = get_runs().get(owner=None).result
    assert result["passed"] and result["promoted"], result["reason"]

    # Without the language model's proposals, which take most of a comparison's time.
    monkeypatch.setitem(defaults._DEFAULTS, "compare", {"proposers": ("exact",)})
    groups = {
        name: [f"{template.format(noun)} today" for noun in nouns for template in TEMPLATES]
        for name, nouns in UNSEEN_GROUPS.items()
    }
    dataset = analyst.post("/api/datasets/", groups, format="json").json()
    options = {"column": "group", "a": "A", "hypotheses": [CUSTOM_HYPOTHESIS], "effort": "quick"}
    study = analyst.post("/api/studies/", {"dataset": dataset["id"], **options}, format="json").json()
    run_jobs()
    (group,) = analyst.get(f"/api/studies/{study['id']}/").json()["result"]["groups"]
    assert group["models"]["verifier"].endswith(f"v{get_active_versions()['verifier'].pk}")
    assert CUSTOM_HYPOTHESIS in [description["text"] for description in group["descriptions"]]
