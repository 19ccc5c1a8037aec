"""Times the write operations that need no model, in both databases."""

from functools import partial
from itertools import count

from django.db import connections

from annotation.pool.models import Hypothesis
from annotation.voting.models import Enrolment
from annotation.voting.services.campaigns import get_or_create_default_campaign
from benchmarks.speed.bulk_rows import FIRST_CLONE_ID
from benchmarks.speed.clients import InterfaceClients, run_command
from benchmarks.speed.databases import restore_database
from benchmarks.speed.inputs import generate_sentence
from benchmarks.speed.measurement import (
    SIZES,
    BenchmarkOptions,
    OperationsByInterface,
    measure_seconds,
    print_result,
)
from inference.paths import get_data_directory


def run_part(options: BenchmarkOptions) -> None:
    for size in SIZES:
        restore_database(size)
        for label, operation in options.select_operations(_build_features(InterfaceClients()), size):
            print_result(label, measure_seconds(operation))


def _build_features(clients: InterfaceClients) -> dict[str, OperationsByInterface]:
    post_form, call_api = clients.post_form, clients.call_api
    campaign_id = get_or_create_default_campaign().pk
    get_next_id = count(FIRST_CLONE_ID).__next__  # Of a question and a hypothesis that are still unchanged.
    enrolment_ids = iter(Enrolment.objects.filter(worker__gte=FIRST_CLONE_ID).values_list("pk", flat=True))
    backup_path = get_data_directory() / "backup.zip"

    def cast_vote() -> None:
        lease = call_api(f"work/{campaign_id}/next/")["questions"][0]["lease"]
        assert call_api(f"work/{campaign_id}/answer/", lease=lease, choice="yes")["result"] == "ok"

    def restore_backup() -> None:
        connections.close_all()
        run_command("restore", backup_path, "--replace")

    def get_tagged_ids(tag: str) -> list[int]:
        return list(Hypothesis.objects.filter(tags=[tag]).values_list("pk", flat=True))

    return {
        "take and answer a question": {"REST": cast_vote},
        "settle a question": {
            "page": lambda: post_form(f"/review/{get_next_id()}/", choice="no"),
            "REST": lambda: call_api(f"questions/{get_next_id()}/settle/", choice="no"),
        },
        "exclude a worker": {
            "page": lambda: post_form(f"/campaigns/workers/{next(enrolment_ids)}/", status="excluded"),
            "REST": lambda: call_api(f"enrolments/{next(enrolment_ids)}/standing/", status="excluded"),
        },
        "pause a campaign": {
            "page": partial(post_form, f"/campaigns/{campaign_id}/status/", status="paused")
        },
        "open a campaign": {"REST": partial(call_api, f"campaigns/{campaign_id}/", "patch", status="open")},
        "change a rule": {
            "REST": partial(call_api, f"campaigns/{campaign_id}/", "patch", votes_per_question=5)
        },
        "open the pool after that": {"page": partial(clients.download_path, "/pool/")},
        "add a hypothesis": {
            "page": lambda: post_form("/pool/add/", text=generate_sentence(), count=1, later=""),
            "REST": lambda: call_api("hypotheses/", text=generate_sentence(), generate=False),
            "command": lambda: run_command("pool", "add", generate_sentence()),
        },
        "write a sample": {
            "page": lambda: post_form(
                f"/pool/{get_next_id()}/write/", texts=generate_sentence(), holds="yes"
            ),
            "REST": lambda: call_api("samples/", hypothesis=get_next_id(), texts=[generate_sentence()]),
            "command": lambda: run_command("pool", "write", get_next_id(), generate_sentence()),
        },
        "retire a hypothesis": {
            "page": lambda: post_form(f"/pool/{get_next_id()}/act/", action="retire"),
            "REST": lambda: call_api("hypotheses/bulk/", action="retire", ids=[get_next_id()]),
            "command": lambda: run_command("pool", "retire", get_next_id()),
        },
        "tag a tenth of the pool": {
            "page": partial(post_form, "/pool/act/?tag=tag1", action="tag", tags="new", all_matching="on"),
            "REST": lambda: call_api(
                "hypotheses/bulk/", action="tag", tags=["new"], ids=get_tagged_ids("tag2")
            ),
            "command": partial(run_command, "pool", "tag", "--tag", "tag3", "--add", "new"),
        },
        "list the pool": {"command": partial(run_command, "pool", "list")},
        "list the models": {"command": partial(run_command, "models", "list")},
        "add a person": {
            "page": partial(post_form, "/people/", 200, username="by-page", role="analyst"),
            "REST": partial(call_api, "users/", username="by-rest", role="analyst"),
            "command": partial(run_command, "user", "add", "by-command", "--role", "analyst"),
        },
        "back up": {"command": partial(run_command, "backup", backup_path, "--overwrite")},
        "restore": {"command": restore_backup},
    }
