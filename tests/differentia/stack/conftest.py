import shutil

import pytest

from support.services import run_external_postgres, run_s3_server


@pytest.fixture(scope="package")
def new_database():
    with run_external_postgres() as create_database:
        yield create_database


@pytest.fixture(scope="package")
def s3_server_settings(tmp_path_factory):
    with run_s3_server(tmp_path_factory.mktemp("services") / "s3") as settings:
        yield settings


@pytest.fixture(scope="package", autouse=True)
def _start_s3_server_early(request):
    """SeaweedFS delays every write until 15 s after its start. Other tests can run meanwhile."""
    if shutil.which("weed"):
        request.getfixturevalue("s3_server_settings")


@pytest.fixture
def s3_settings(s3_server_settings, tmp_path):
    bucket = s3_server_settings["DIFFERENTIA_S3_BUCKET"]
    return s3_server_settings | {"DIFFERENTIA_S3_BUCKET": f"{bucket}/{tmp_path.name}"}
