import pytest

from support.training import LANGUAGE_MODEL, VERIFIER, create_shallow_model


@pytest.fixture
def shallow_verifier(tmp_path_factory):
    return create_shallow_model(VERIFIER, tmp_path_factory.getbasetemp())


@pytest.fixture
def shallow_language_model(tmp_path_factory):
    return create_shallow_model(LANGUAGE_MODEL, tmp_path_factory.getbasetemp())
