import pytest
from django.test import Client

from tests.support.factories import make_user


@pytest.fixture
def root(db):
    return make_user("root@example.com", role="admin")


@pytest.fixture
def as_root(root):
    client = Client()
    client.force_login(root)
    return client
