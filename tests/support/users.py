"""Fixtures for users and their authenticated clients."""

from itertools import count

import pytest
from django.test import Client
from rest_framework.test import APIClient

from annotation.accounts.models import User
from annotation.accounts.services import issue_token


@pytest.fixture
def make_user(db):
    numbers = count(1)

    def create_user(role="crowdworker", username=None):
        user = User(username=username or f"{role}-{next(numbers)}", role=role)
        user.set_unusable_password()
        user.save()
        return user

    return create_user


@pytest.fixture
def client_as(make_user):
    """Return a function that signs in a user, or a new user with a role.

    The client's `.user` is that user.
    """

    def create_client(user_or_role):
        client = Client()
        client.user = make_user(user_or_role) if isinstance(user_or_role, str) else user_or_role
        client.force_login(client.user, backend="django.contrib.auth.backends.ModelBackend")
        return client

    return create_client


@pytest.fixture
def api_as(make_user):
    """Like `client_as`, but the function returns a REST client with a real bearer token."""

    def create_client(user_or_role):
        client = APIClient()
        client.user = make_user(user_or_role) if isinstance(user_or_role, str) else user_or_role
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {issue_token(client.user, 'tests')[1]}")
        return client

    return create_client
