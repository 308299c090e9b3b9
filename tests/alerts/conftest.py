from datetime import timedelta

import pytest
from django.test import Client

from alerts.detection.escalation import advance
from tests.support.factories import deliver, make_user, report


@pytest.fixture
def root(db):
    return make_user("root@example.com", role="admin")


@pytest.fixture
def as_root(root):
    client = Client()
    client.force_login(root)
    return client


@pytest.fixture
def wait(clock):
    """Let time pass, and then do what workers would."""

    def wait(**length):
        clock.shift(timedelta(**length))
        deliver()
        advance()
        advance()  # as a second worker would
        deliver()

    return wait


@pytest.fixture
def operator(db, client):
    """Signed in on `client`."""
    user = make_user(timezone="Europe/Rome")
    client.force_login(user)
    return user


@pytest.fixture
def after(wait):
    """Let so many minutes pass, report, and send what is due. Channels pause between two requests."""

    def after(minutes, *runs):
        if minutes:
            wait(minutes=minutes)
        report(*runs)
        for _ in range(4):
            wait(seconds=2)

    return after
