import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.labelling.import_export.codebook import CodeSpec
from annotation.labelling.services.projects import create_project
from annotation.studies.services.datasets import upload_dataset
from support.labelling import TEXTS, encode_csv, run_steps

SPORTS_CODE = CodeSpec("is about sports", "sports")


@pytest.fixture
def owner(make_user):
    return make_user("analyst")


@pytest.fixture
def make_dataset(owner):
    def create_dataset(texts=TEXTS, user=owner):
        rows = [("id", "text"), *((f"r{index}", text) for index, text in enumerate(texts))]
        return upload_dataset(user, SimpleUploadedFile("messages.csv", encode_csv(rows)))

    return create_dataset


@pytest.fixture
def make_project(owner, make_dataset, run_jobs):
    """Return a function that creates a project and prepares it up to its first questions."""

    def create_prepared_project(*codes, texts=TEXTS, user=owner, **options):
        project = create_project(make_dataset(texts, user), user, codes or [SPORTS_CODE], **options)
        run_jobs()
        run_steps(project)
        return project

    return create_prepared_project


@pytest.fixture
def project(make_project):
    return make_project()
