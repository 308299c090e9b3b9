import pytest

from tests.support.factories import report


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
