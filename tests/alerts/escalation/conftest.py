from datetime import timedelta

import pytest

from alerts.detection.escalation import advance
from tests.support.factories import deliver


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
