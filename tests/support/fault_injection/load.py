"""A load generator that votes, uploads, imports and starts jobs, and records what the server acknowledged."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import httpx

from support.fault_injection import call_seed_function
from support.processes import wait_until
from support.stack import execute_sql

DEFAULT_STEP_COUNT = 10
IMPORT_ROW_COUNT = 100


class LoadGenerator:
    def __init__(self, urls, env, database_url):
        self.env, self.database_url = env, database_url
        self.seed_data = json.loads(
            call_seed_function(env, "create_voters(voter_count=3, question_count=3000)")
        )
        self.votes, self.uploads, self.jobs, self.statuses = [], {}, [], set()
        self.imports = {}  # Maps a job id to the hypothesis of its questions.
        self._urls, self._numbers = itertools.cycle(urls), itertools.count()
        self._http = httpx.Client(trust_env=False, timeout=60)
        self._stopping = threading.Event()

    @contextmanager
    def run_in_background(self):
        actions = [(0.1, self._cast_vote, token) for token in self.seed_data["voters"]]
        actions += [(0.3, self._upload_dataset), (0.1, self._start_next_job), (0.2, self._start_next_import)]
        with closing(self._http), ThreadPoolExecutor(len(actions)) as executor:
            futures = [executor.submit(self._repeat_action, *action) for action in actions]
            try:
                yield self
            finally:
                self._stopping.set()
                for future in futures:
                    future.result()

    def wait_for_progress(self):
        """Wait until a vote and an upload are acknowledged, and a newly started job has finished."""
        vote_count, upload_count, job_count = len(self.votes), len(self.uploads), len(self.jobs)
        wait_until(
            lambda: (
                len(self.votes) > vote_count
                and len(self.uploads) > upload_count
                and len(self.jobs) > job_count + 1
            ),
            get_diagnostics=lambda: (
                f"Votes {len(self.votes) - vote_count}, uploads {len(self.uploads) - upload_count}, "
                f"jobs {len(self.jobs) - job_count}, statuses {self.statuses}"
            ),
        )

    def start_job(self, queue, steps=DEFAULT_STEP_COUNT):
        return self._post_request(self.seed_data["admin"], f"fault-injection/{queue}/{steps}/")["job"]

    def wait_for_worker_pid(self, job):
        """Wait until `job` has started, and return the process id of its worker."""
        query = "SELECT worker FROM fault_injection_step WHERE job = %s"
        return wait_until(lambda: execute_sql(self.database_url, query, job))[0][0]

    def wait_for_partial_import(self):
        wait_until(
            lambda: any(
                count <= IMPORT_ROW_COUNT / 2 for count, _ in self._count_imported_questions().values()
            )
        )

    def _count_imported_questions(self):
        """Return the total and the distinct question count of each imported file, by its hypothesis."""
        query = "SELECT topic, count(*), count(DISTINCT subject) FROM voting_question WHERE campaign_id = %s"
        rows = execute_sql(self.database_url, f"{query} GROUP BY topic", self.seed_data["imports"])
        return {topic: counts for topic, *counts in rows}

    def assert_no_loss_or_duplication(self):
        stored_leases = execute_sql(
            self.database_url, "SELECT lease::text FROM voting_vote WHERE retracted_at IS NULL"
        )
        assert set(self.votes) <= {lease for (lease,) in stored_leases}
        assert (
            self.uploads.items() <= json.loads(call_seed_function(self.env, "print_dataset_texts()")).items()
        )

        wait_until(
            lambda: not execute_sql(self.database_url, "SELECT 1 FROM jobs_job WHERE finished_at IS NULL")
        )
        jobs = execute_sql(
            self.database_url,
            "SELECT id, status, (arguments -> 'steps')::int,"
            " ARRAY(SELECT step FROM fault_injection_step WHERE job = id ORDER BY step)"
            " FROM jobs_job WHERE starts_with(kind, 'fault_injection')",
        )
        assert set(self.jobs) <= {job for job, *_ in jobs}
        assert [job for job in jobs if (job[1], job[3]) != ("done", list(range(job[2])))] == []
        import_counts = self._count_imported_questions()
        assert import_counts.keys() >= set(self.imports.values()) != set()
        assert all(counts == [IMPORT_ROW_COUNT] * 2 for counts in import_counts.values()), import_counts
        assert self.statuses <= {200, 201, 202, 503, 507}

    def _repeat_action(self, interval, action, *arguments):
        while not self._stopping.wait(interval):
            with suppress(httpx.HTTPError):
                action(*arguments)

    def _cast_vote(self, token):
        work_path = f"work/{self.seed_data['campaign']}"
        lease = self._post_request(token, f"{work_path}/next/")["questions"][0]["lease"]
        if (
            self._post_request(token, f"{work_path}/answer/", json={"lease": lease, "choice": "yes"})[
                "result"
            ]
            == "ok"
        ):
            self.votes.append(lease)

    def _upload_dataset(self):
        texts = [f"This is upload number {next(self._numbers)}", "And this is its second text"]
        file = ("texts.csv", "\n".join(["text", *texts]))
        self.uploads[
            str(self._post_request(self.seed_data["admin"], "datasets/", files={"file": file})["id"])
        ] = texts

    def _start_next_job(self):
        if (
            not self.jobs
            or self._send_request("GET", self.seed_data["admin"], f"jobs/{self.jobs[-1]}/")["finished_at"]
        ):
            self.jobs.append(self.start_job(["models", "short"][len(self.jobs) % 2], steps=3))

    def _start_next_import(self):
        admin = self.seed_data["admin"]
        if self.imports and not self._send_request("GET", admin, f"jobs/{max(self.imports)}/")["finished_at"]:
            return
        hypothesis = f"is from file {next(self._numbers)}"
        rows = "hypothesis,text\n" + "".join(f"{hypothesis},Text {n}\n" for n in range(IMPORT_ROW_COUNT))
        path, files = f"campaigns/{self.seed_data['imports']}/import/", {"file": ("questions.csv", rows)}
        self.imports[self._post_request(admin, path, data={"what": "questions"}, files=files)["id"]] = (
            hypothesis
        )

    def _post_request(self, token, path, **body):
        return self._send_request("POST", token, path, **body)

    def _send_request(self, method, token, path, **body):
        headers = {"Authorization": f"Bearer {token}"}
        response = self._http.request(method, f"{next(self._urls)}/api/{path}", headers=headers, **body)
        self.statuses.add(response.status_code)
        return response.raise_for_status().json()
