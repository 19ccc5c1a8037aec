"""schemathesis sends valid and invalid requests, generated from our OpenAPI schema. None may get a 5xx.

Generation is seeded. FUZZ_EXAMPLES=50 makes a longer search.
"""

import os
import re
from collections import defaultdict
from datetime import timedelta

import pytest
import requests
import schemathesis
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.core.control import SkipTest

from annotation.accounts.services import issue_token
from annotation.explanations.services.batches import start_batch
from annotation.labelling.import_export.codebook import CodeSpec
from annotation.labelling.jobs import run_learning_steps
from annotation.labelling.services.projects import create_project
from annotation.labelling.services.runs import start_run
from annotation.pool.models import Idea
from annotation.pool.services.hypotheses import add_hypothesis
from annotation.pool.services.samples import add_written_samples
from annotation.registry.models import ModelVersion
from annotation.registry.storage import store_directory
from annotation.studies.services.checks import start_check
from annotation.studies.services.datasets import create_dataset_from_groups
from annotation.studies.services.ratings import start_rating_round
from annotation.studies.services.studies import start_scoring, start_study
from annotation.voting.services.campaigns import get_or_create_default_campaign
from inference.explain.results import Statement
from inference.studies import defaults

EXAMPLE_COUNT = int(os.environ.get("FUZZ_EXAMPLES", 3))
# These take an address or a model's name, use the saved one, or wait for a worker. Other jobs stay queued.
EXCLUDED_OPERATIONS = re.compile(
    r"(POST|PUT|PATCH) /api/(label-studio/(connection|sync)|training|.*/predict)/"
)
METHODS = ["get", "post", "put", "patch", "delete"]
ID_PARAMETERS = {"id", "campaign", "dataset", "hypothesis", "project", "study", "worker"}


@pytest.fixture
def admin(make_user, run_jobs, monkeypatch, tmp_path):
    """Return an admin in an install where most tables have id 1, which neither they nor their token has."""
    worker, admin = make_user("crowdworker"), make_user("admin")
    issue_token(admin, "spare")
    hypothesis = add_hypothesis("is about sports", admin)
    add_written_samples(hypothesis, ["A late penalty.", "A long rally."], admin, holds=True)
    Idea.objects.create(text="is about sailing")
    (tmp_path / "model.safetensors").write_text("weights")
    ModelVersion.objects.create(role="generator", key="fuzzed", files=store_directory("fuzzed", tmp_path))
    get_or_create_default_campaign().enrolments.create(worker=worker)
    get_or_create_default_campaign().invites.create(capacity=1, expires_at=timezone.now() + timedelta(days=1))
    start_rating_round(
        admin, SimpleUploadedFile("a.csv", b"task,system,rank,description,reference\nt,s,1,is a,is b")
    )

    monkeypatch.setitem(defaults._DEFAULTS, "compare", {"proposers": ("exact",)})
    groups = ([f"Text {'x' * n}{end}" for n in range(40)] for end in "?.")
    study = start_study(create_dataset_from_groups(admin, *groups), admin, {})
    run_jobs()
    study.refresh_from_db()
    start_check(study, admin, description=study.headline, notice_accepted=True)
    start_scoring(study, admin, study.headline)
    run_jobs()
    project = create_project(study.dataset, admin, [CodeSpec("contains a question mark")])
    run_jobs()
    run_learning_steps(project.campaign_id)
    start_run(project, admin, study.dataset)
    run_jobs()
    start_batch(admin, statements=[Statement("Fish walk.")])
    return admin


def replace_ids(case):
    """Replace odd ids with 1, which exists. The even ones still test the 404 response."""
    for values in (case.path_parameters, case.query, case.body):
        for name in ID_PARAMETERS & set(values if isinstance(values, dict) else ()):
            if re.fullmatch(r"0|-?\d*[13579]", str(values[name])):
                values[name] = 1


def generate_cases(operation, mode):
    cases = []

    @settings(max_examples=EXAMPLE_COUNT, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode))
    def collect_case(case):
        replace_ids(case)
        cases.append(case)

    try:
        collect_case()
    except Unsatisfiable, SkipTest:
        assert mode == GenerationMode.NEGATIVE, "An operation without input has no invalid request."
    return cases


@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_no_request_gets_a_server_error(live_server, admin):
    schema = schemathesis.openapi.from_url(f"{live_server.url}/api/schema/")
    operations = [entry.ok() for entry in schema.get_all_operations()]
    failures, statuses = [], defaultdict(set)
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {issue_token(admin, 'fuzzing')[1]}"}
        # Changing and deleting come last, and a data set after its study, so that the others find their rows.
        for operation in sorted(
            operations, key=lambda entry: (METHODS.index(entry.method), "datasets" in entry.path)
        ):
            if EXCLUDED_OPERATIONS.match(operation.label):
                continue
            for case in (case for mode in GenerationMode for case in generate_cases(operation, mode)):
                status = case.call(session=session, headers=headers).status_code
                statuses[operation.label].add(status)
                if status >= 500:
                    failures.append(f"{status}: {case.as_curl_command()}")
    assert failures == []
    # Most requests must pass authentication and the object lookup, or this would test little.
    assert sum(min(codes) < 300 for codes in statuses.values()) > 0.7 * len(statuses)
