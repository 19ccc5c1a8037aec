"""Functions that seed or inspect the install in which they run."""

import json
import random
import tempfile
from pathlib import Path

from django.core.files.base import ContentFile
from django.db import connection

from annotation.accounts.services import create_user, issue_token
from annotation.registry.models import ModelVersion
from annotation.registry.services import promote_version
from annotation.registry.storage import store_directory
from annotation.studies import tables
from annotation.studies.models import Dataset
from annotation.studies.services.datasets import upload_dataset
from annotation.studies.services.studies import start_study
from support.fault_injection import CREATE_STEP_TABLE
from support.voting import make_campaign, make_questions, record_votes


def create_voters(voter_count, question_count):
    """Create a campaign with questions, its voters and an admin. Print their tokens and ids as JSON."""
    connection.cursor().execute(CREATE_STEP_TABLE)
    campaign = make_campaign()
    make_questions(campaign, question_count)
    users = [
        create_user(f"admin{campaign.pk}", "admin"),
        *(create_user(f"voter{campaign.pk}.{n}", "crowdworker") for n in range(voter_count)),
    ]
    admin, *voters = [issue_token(user, "fault injection")[1] for user in users]
    print(
        json.dumps({"admin": admin, "voters": voters, "campaign": campaign.pk, "imports": make_campaign().pk})
    )


def create_history():
    """Create votes on special characters, a deleted row, and a promoted model of several S3 parts."""
    workers = [create_user(name, "crowdworker") for name in ("Zoë", "null", "007")]
    create_user("gone", "analyst").delete()
    for question in make_questions(make_campaign(), 5, hypothesis="has\ta \\N\r\n\\.\n“quoted” 😀"):
        record_votes(question, workers, "yes", "no", "yes")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "config.json").write_text("{}")
        Path(directory, "model.safetensors").write_bytes(random.Random(0).randbytes(9_000_000))
        files = store_directory("tuned", Path(directory))
    promote_version(ModelVersion.objects.create(role="verifier", key="tuned", files=files))


def enqueue_sharded_audit():
    """Queue an audit of four classes, which has two shards and uses only the exact proposer."""
    suffixes = {"a": "?", "b": "!", "c": " $", "d": " #tag"}
    rows = "".join(
        f"{name},text number {n}{suffix}\n" for name, suffix in suffixes.items() for n in range(60)
    )
    owner = create_user("analyst", "analyst")
    dataset = upload_dataset(owner, ContentFile(f"label,text\n{rows}".encode(), "texts.csv"))
    study = start_study(dataset, owner, {"tool": "audit", "column": "label"})
    study.options = {"proposers": ["exact"]}
    study.save(update_fields=["options"])


def print_dataset_texts():
    """Print each data set's texts, as read back from storage."""
    print(
        json.dumps(
            {
                dataset.pk: tables.load_table(dataset, "text").get_column("text")
                for dataset in Dataset.objects.all()
            }
        )
    )
