"""Inspects an upgraded install. The upgrade tests run it in `differentia shell`."""

import inspect
import json

from django.test import Client

from annotation.jobs.execution import wait_for_job
from annotation.jobs.models import Job
from annotation.jobs.registry import JOB_KINDS
from inference.runtime import current_models
from support.crawl import crawl_site, read_body

ADMIN_TOKEN = "released-token"


def fetch_api_response(path):
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {ADMIN_TOKEN}"})
    response = client.get(path)
    body = read_body(response).decode()
    return json.loads(body) if response["Content-Type"] == "application/json" else body


def find_unrunnable_jobs():
    """Yield a message for each unfinished job whose stored kind or arguments fit no function."""
    for job in Job.objects.filter_unfinished():
        try:
            inspect.signature(JOB_KINDS[job.kind].function).bind(None, **job.arguments)
        except (KeyError, TypeError) as error:
            yield f"{job.kind}: {error!r}"


def print_report(api_paths, job_kinds, scores_path, crawl):
    """Print as JSON the responses of `api_paths`, and then the results of the queued `job_kinds`."""
    report = crawl_site() if crawl else {}
    report["api_responses"] = {path: fetch_api_response(path) for path in api_paths}
    report["verifier_directory"] = current_models().verifier.name
    report["unrunnable_jobs"] = list(find_unrunnable_jobs())
    jobs = Job.objects.filter_unfinished().filter(kind__in=job_kinds).order_by("id")
    report["job_results"] = {job.kind: wait_for_job(job).result for job in jobs}
    report["scores_csv"] = fetch_api_response(scores_path)
    print(json.dumps(report))
