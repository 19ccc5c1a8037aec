"""Creates one row of each type that has a page, through the product's own services."""

from django.core.files.base import ContentFile

from annotation.accounts.models import User
from annotation.accounts.services import create_user
from annotation.explanations.services.batches import start_batch
from annotation.explanations.services.judgings import start_judging
from annotation.explanations.services.samples import start_sample_explanation
from annotation.labelling.import_export.codebook import CodeSpec
from annotation.labelling.jobs import run_learning_steps
from annotation.labelling.services.projects import create_project
from annotation.labelling.services.runs import start_run
from annotation.notifications.services import create_webhook, queue_test_event, update_webhook
from annotation.pool.services.hypotheses import add_hypothesis
from annotation.pool.services.samples import add_written_samples
from annotation.studies.models import Dataset
from annotation.studies.selectors.ratings import RATING_COLUMNS
from annotation.studies.selectors.studies import get_result
from annotation.studies.services.checks import start_check
from annotation.studies.services.datasets import upload_dataset
from annotation.studies.services.ratings import start_rating_round
from annotation.studies.services.studies import start_scoring, start_study
from annotation.training.services.runs import start_retraining
from annotation.voting.services.campaigns import get_or_create_default_campaign
from annotation.voting.services.invites import create_invite
from benchmarks.speed.clients import ADMIN_USERNAME, run_queued_jobs
from benchmarks.speed.inputs import generate_sentence, write_table_file, write_texts_file
from inference.explain.results import Outcome, Statement

HYPOTHESIS = "is about a garden"
STATEMENTS = ["He put an elephant into the fridge.", "She drank a glass of sand."]


def add_examples() -> None:
    admin = create_user(ADMIN_USERNAME, "admin")
    create_invite(get_or_create_default_campaign(), admin, days=365, capacity=50, for_prolific=False)
    get_or_create_default_campaign().payout_batches.create(currency="USD", total=0)
    hypothesis = add_hypothesis(HYPOTHESIS, admin, contrast="is about a car")
    for topic in ("garden", "car"):
        texts = [generate_sentence(topic) for _ in range(8)]
        samples = add_written_samples(hypothesis, texts, admin, holds=topic == "garden", vouched=True)
    start_sample_explanation(samples[0], admin)
    start_retraining("verifier", admin, steps=2, promote=False)

    dataset = upload_dataset(admin, ContentFile(write_texts_file(120).read_bytes(), "texts.csv"))
    study = start_study(dataset, admin, {"tool": "audit", "column": "topic", "effort": "quick"})
    statements = [Statement.parse(text) for text in STATEMENTS]
    batch = start_batch(admin, statements=statements, method="no-hint")
    run_queued_jobs()
    study.refresh_from_db()
    batch.refresh_from_db()
    group = get_result(study).groups[0]
    description = group.tested[0].text
    start_scoring(study, admin, description)
    start_check(study, admin, description=description, group=group.name, notice_accepted=True)
    # Judging needs an explained statement, whatever the configured models made of these.
    for item in batch.items.all():
        batch.items.filter(pk=item.pk).update(result={**(item.result or {}), "outcome": Outcome.EXPLAINED})
    start_judging(batch, admin, "in-context", statements=2, votes=3)
    outputs = [(f"task {n // 5}", "ours", n % 5 + 1, generate_sentence(), HYPOTHESIS) for n in range(250)]
    start_rating_round(
        admin, ContentFile(write_table_file("outputs", RATING_COLUMNS, outputs).read_bytes(), "outputs.csv")
    )
    run_queued_jobs()
    _add_labelling_project(dataset, admin)
    _add_webhook()


def _add_labelling_project(dataset: Dataset, admin: User) -> None:
    project = create_project(dataset, admin, [CodeSpec(HYPOTHESIS)], text_column="text")
    run_queued_jobs()
    run_learning_steps(project.campaign_id)
    start_run(project, admin, dataset, "text")
    run_queued_jobs()


def _add_webhook() -> None:
    """Add a webhook with one delivery. It is left inactive, so that nothing is ever sent."""
    webhook = create_webhook(url="http://127.0.0.1/unused")
    queue_test_event(webhook)
    update_webhook(webhook, is_active=False)
