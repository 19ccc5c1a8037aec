"""Voting under load, through a real web server on loopback, in a temporary data directory.

python benchmarks/voting_load.py peer    submit plus next question, against Label Studio on one PostgreSQL
python benchmarks/voting_load.py scale   the same with 10,000 and with 1,000,000 open questions
python benchmarks/voting_load.py crowd   200 workers at once, with repeated requests and abandoned leases
"""

import argparse
import os
import random
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import httpx
import psycopg

from annotation.db.sql import execute_sql
from annotation.label_studio import local_server
from annotation.label_studio.client.labelling_config import ANSWER_TAG_NAME, build_labelling_config
from differentia.cli.output import print_json
from differentia.stack.session import open_database
from inference.paths import get_data_directory

if TYPE_CHECKING:
    from django.db.models import Model

    from annotation.voting.models import Campaign

# Submits an answer to the current question and fetches the next question.
type VoteFunction = Callable[[], None]
SUBJECT = {"hypothesis": "is about sports", "text": "The keeper saved a late penalty at home."}
PAY = Decimal("0.04")


def create_client(url: str, authorization: str = "") -> httpx.Client:
    headers = {"Authorization": authorization} if authorization else {}
    return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)


@contextmanager
def run_web_server(process_count: int) -> Iterator[str]:
    from django.conf import settings

    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        options = f"service web --processes {process_count} --socket {listener.fileno()}"
        with subprocess.Popen(
            [sys.executable, "-m", "differentia", *options.split()],
            env=os.environ | {"DATABASE_URL": settings.DATABASE_URL},
            pass_fds=[listener.fileno()],
        ) as process:
            try:
                url = f"http://127.0.0.1:{listener.getsockname()[1]}"
                create_client(url).get("/sign-in/").raise_for_status()
                yield url
            finally:
                process.terminate()


def run_query(query: str, *parameters: Any) -> list[Any]:
    return execute_sql(query, parameters)


def insert_copies(row: Model, count: int, where: str = "true", **columns: str) -> None:
    """Add copies of a row. `where` and `columns` are SQL, in which `n` counts from 0."""
    table, key = row._meta.db_table, row._meta.pk.column
    values = {str(field.column): f'"{field.column}"' for field in row._meta.fields if field.column != key}
    values |= columns
    names = ", ".join(f'"{name}"' for name in values)
    run_query(
        f"INSERT INTO {table} ({names}) SELECT {', '.join(values.values())} "
        f"FROM {table}, generate_series(0, %s - 1) n WHERE {key} = %s AND {where}",
        count,
        row.pk,
    )


def create_load_campaign(question_count: int, **fields: object) -> Campaign:
    """Create a paid campaign with gold questions, so that each vote runs every check."""
    from annotation.voting.services.campaigns import create_campaign
    from annotation.voting.services.questions import QuestionSpec, create_questions

    campaign = create_campaign(
        "Load", None, approved=True, open_to_all=True, pay_per_vote=PAY, budget=10**6, **fields
    )
    create_questions(campaign, [QuestionSpec("holds", SUBJECT, gold_answer="yes")] * 50)
    (first,) = create_questions(campaign, [QuestionSpec("holds", SUBJECT)])
    insert_copies(first, question_count - 1, priority="random()")
    run_query("ANALYZE voting_question")
    return campaign


def create_worker_client(url: str, campaign: Campaign) -> httpx.Client:
    from annotation.accounts.services import issue_token
    from annotation.voting.services.workers import add_crowdworker

    _, secret = issue_token(add_crowdworker("load"), "load")
    return create_client(f"{url}/api/work/{campaign.pk}/", f"Bearer {secret}")


def create_voter(url: str, campaign: Campaign) -> VoteFunction:
    client = create_worker_client(url, campaign)
    assignment = client.post("next/").json()

    def submit_vote() -> None:
        answer = {"lease": assignment["questions"][0]["lease"], "choice": "yes"}
        assignment.update(client.post("answer/", json=answer).raise_for_status().json())
        assert assignment["result"] == "ok"

    return submit_vote


def create_label_studio_voter(admin: httpx.Client, url: str, project: int) -> VoteFunction:
    client = create_client(url)
    path = f"/user/signup/?token={admin.get('/api/invite').json()['token']}"
    client.get(path)
    form = {"email": f"{secrets.token_hex(4)}@example.com", "password": secrets.token_hex(12)}
    client.post(
        path, data={**form, "how_find_us": "Other", "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    )
    client = create_client(url, f"Token {client.get('/api/current-user/token').json()['token']}")
    task = client.get(f"/api/projects/{project}/next/").json()
    result = [
        {"from_name": ANSWER_TAG_NAME, "to_name": "text", "type": "choices", "value": {"choices": ["yes"]}}
    ]

    def submit_vote() -> None:
        client.post(f"/api/tasks/{task['id']}/annotations/", json={"result": result}).raise_for_status()
        task.update(client.get(f"/api/projects/{project}/next/").raise_for_status().json())

    return submit_vote


def measure_median_ms(voters: dict[str, VoteFunction], vote_count: int) -> dict[str, float]:
    """Return each voter's median latency. Requests are interleaved, after five warm-up rounds."""
    times: dict[str, list[float]] = {name: [] for name in voters}
    for _ in range(vote_count + 5):
        for name, submit_vote in voters.items():
            start = time.perf_counter()
            submit_vote()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: round(statistics.median(durations[5:]), 2) for name, durations in times.items()}


def measure_throughput(voters: list[VoteFunction], seconds: float) -> float:
    start = time.perf_counter()

    def run_worker(submit_vote: VoteFunction) -> int:
        vote_count = 0
        while time.perf_counter() < start + seconds:
            submit_vote()
            vote_count += 1
        return vote_count

    with ThreadPoolExecutor(len(voters)) as executor:
        return round(sum(executor.map(run_worker, voters)) / (time.perf_counter() - start), 1)


def compare_with_label_studio() -> dict[str, object]:
    """Measure both with their defaults, and Differentia also with one process, like Label Studio."""
    from django.conf import settings

    database = settings.DATABASES["default"]
    run_query("CREATE DATABASE label_studio")
    local_server.install_label_studio()  # It migrates an SQLite database, so it must not get these settings.
    local_server.SERVER_ENVIRONMENT.update(
        DJANGO_DB="default",
        POSTGRE_NAME="label_studio",
        POSTGRE_USER=database["USER"],
        POSTGRE_HOST=database["HOST"],
        # The embedded PostgreSQL lacks these. Their indexes serve search, and would slow its writes.
        SKIP_TRIGRAM_EXTENSION="full",
        SKIP_BTREE_GIN_EXTENSION="full",
    )
    with (
        local_server.run_label_studio(get_data_directory() / "label-studio", port=0) as server,
        run_web_server(2) as url,
        run_web_server(1) as single_process_url,
    ):
        admin = create_client(server.url, f"Token {server.token}")
        project_settings = {
            "label_config": build_labelling_config("holds", ["yes", "no"]),
            "maximum_annotations": 3,
        }
        project = admin.post("/api/projects/", json={"title": "Load", **project_settings}).json()["id"]
        admin.post(f"/api/projects/{project}/import", json=[{"data": SUBJECT}] * 10_000).raise_for_status()
        with psycopg.connect(
            settings.DATABASE_URL, dbname="label_studio", autocommit=True
        ) as label_studio_database:
            assert label_studio_database.execute("SELECT count(*) FROM task").fetchone() == (10_000,)
            label_studio_database.execute("ANALYZE")
        campaign = create_load_campaign(10_000)
        voters = {
            "differentia": [create_voter(url, campaign) for _ in range(4)],
            "differentia_in_one_process": [create_voter(single_process_url, campaign) for _ in range(4)],
            "label_studio": [create_label_studio_voter(admin, server.url, project) for _ in range(4)],
        }
        return {
            "median_ms": measure_median_ms({name: group[0] for name, group in voters.items()}, 40),
            "votes_a_second": {name: measure_throughput(group, 8) for name, group in voters.items()},
        }


def measure_scaling() -> dict[str, object]:
    with run_web_server(1) as url:
        small_result = measure_median_ms({"10,000": create_voter(url, create_load_campaign(10_000))}, 300)
        campaign = create_load_campaign(1_000_000)
        run_query("CHECKPOINT")
        return {
            "median_ms": small_result | measure_median_ms({"1,000,000": create_voter(url, campaign)}, 300)
        }


def run_concurrency_test() -> dict[str, object]:
    # Without gold, so that these workers, who answer at random, are not paused.
    campaign = create_load_campaign(1000, lease_seconds=5, gold_share=0)
    questions = campaign.questions.filter(gold_answer="")
    acknowledged: dict[str, str] = {}
    events: list[str] = []

    def post_action(client: httpx.Client, action: str, body: dict[str, str] | None = None) -> Any:
        response = client.post(action, json=body)
        events.append(f"status_{response.status_code}")
        return response.raise_for_status().json()

    def run_worker(seed: int, client: httpx.Client) -> None:
        rng, assignment = random.Random(seed), post_action(client, "next/")
        while assignment["questions"]:
            draw = rng.random()
            if draw < 0.03:
                events.append("abandoned")
                return
            answer = {
                "lease": assignment["questions"][0]["lease"],
                "choice": rng.choice(["yes", "yes", "no"]),
            }
            duplicate_request = (
                retry_executor.submit(post_action, client, "answer/", answer) if draw > 0.8 else None
            )
            assignment = post_action(client, "answer/", answer)
            events.append(assignment["result"])
            if assignment["result"] == "ok":
                acknowledged[answer["lease"]] = answer["choice"]
            if duplicate_request:
                events.append("repeated")
                duplicate_request.result()

    with (
        run_web_server(2) as url,
        ThreadPoolExecutor(200) as executor,
        ThreadPoolExecutor(200) as retry_executor,
    ):
        workers = [create_worker_client(url, campaign) for _ in range(200)]
        start = time.perf_counter()
        for round_index in range(10):
            list(executor.map(run_worker, range(200 * round_index, 200 * round_index + 200), workers))
            if not questions.filter(status="open").exists():
                break
            time.sleep(campaign.lease_seconds)
        seconds = time.perf_counter() - start

    campaign.refresh_from_db()
    stored = {str(lease): choice for lease, choice in campaign.votes.values_list("lease", "choice")}
    vote_rows = run_query(
        "SELECT array_agg(choice ORDER BY id), array_agg(worker_id) FROM voting_vote GROUP BY question_id"
    )
    violations = {
        "lost": len(acknowledged.items() - stored.items()),
        "unacknowledged": len(stored.items() - acknowledged.items()),
        "doubled": sum(len(worker_ids) - len(set(worker_ids)) for _, worker_ids in vote_rows),
        "surplus": sum(len(votes) > (2 if len(set(votes[:2])) == 1 else 3) for votes, _ in vote_rows),
        "undecided": questions.exclude(status="decided").count(),
        "mispaid": abs(round(campaign.spent / PAY) - len(stored)),
        "deadlocks": run_query("SELECT sum(deadlocks)::int FROM pg_stat_database")[0][0],
    }
    if any(violations.values()):
        sys.exit(f"Violated invariants: {violations}")
    return {"votes": len(stored), "seconds": round(seconds, 1), **Counter(events), **violations}


def main() -> None:
    scenarios = {"peer": compare_with_label_studio, "scale": measure_scaling, "crowd": run_concurrency_test}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenario", choices=scenarios)
    scenario = scenarios[parser.parse_args().scenario]
    with tempfile.TemporaryDirectory() as directory:
        for name in ("DATABASE_URL", "CELERY_BROKER_URL", "DIFFERENTIA_PUBLIC_URL"):
            os.environ.pop(name, None)
        os.environ["DIFFERENTIA_DATA_DIR"] = directory
        with open_database():
            print_json(scenario())


if __name__ == "__main__":
    main()
