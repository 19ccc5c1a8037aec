import pytest

from annotation.label_studio import local_server
from annotation.label_studio.encryption import encrypt_token
from annotation.label_studio.services.connection import update_connection
from support.fault_proxy import run_fault_proxy
from support.label_studio import LabelStudioUser


@pytest.fixture
def admin(make_user):
    return make_user("admin")


@pytest.fixture(scope="session")
def require_label_studio():
    if not local_server.is_installed():
        pytest.skip("Label Studio is not installed. Run: differentia label-studio install")


@pytest.fixture(scope="session")
def server(require_label_studio, tmp_path_factory):
    with local_server.run_label_studio(tmp_path_factory.mktemp("label studio"), port=0) as running_server:
        yield running_server


@pytest.fixture(scope="session")
def owner(server):
    return LabelStudioUser(server.url, server.token, server.username)


@pytest.fixture(scope="session")
def annotators(owner):
    return [owner.invite_user(name) for name in ("first", "second", "third", "fourth")]


@pytest.fixture
def proxy(db, server, settings):
    """A FaultProxy between Differentia and the server. It also receives and acknowledges the webhooks."""
    with run_fault_proxy(server.url) as fault_proxy:
        settings.PUBLIC_URL = fault_proxy.url
        fault_proxy.add_fault(
            "POST /label-studio/webhook/",
            lambda request: request.write_response(204, b"", "text/plain"),
            times=10**6,
        )
        update_connection(url=fault_proxy.url, encrypted_token=encrypt_token(server.token))
        yield fault_proxy
