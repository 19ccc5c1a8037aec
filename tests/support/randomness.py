"""Seeds the random choices of the product, so that they do not depend on chance or on earlier tests."""

import random

import pytest
from django.db import connection

from annotation.jobs.models import Job
from annotation.labelling.models import Project
from annotation.studies.models import Check
from annotation.voting.models import Enrolment

# The product uses their primary keys as seeds, and a rollback does not reset a sequence.
SEED_MODELS = [Check, Enrolment, Job, Project]


@pytest.fixture(autouse=True)
def _seed_randomness(request, monkeypatch):
    random.seed(0)
    monkeypatch.setattr("annotation.voting.services.leases._RANDOM", random.Random(0))
    monkeypatch.setattr("annotation.explanations.services.judgings.Random", lambda: random.Random(0))
    if "django_db_setup" in request.fixturenames or request.node.get_closest_marker("django_db"):
        request.getfixturevalue("db")
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT setseed(0), setval(pg_get_serial_sequence(name, 'id'), 1, false)"
                " FROM unnest(%s::text[]) name",
                [[model._meta.db_table for model in SEED_MODELS]],
            )
