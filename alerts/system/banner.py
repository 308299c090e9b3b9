"""What every page warns of. A thread of the web process keeps it fresh, so a page pays no query for it."""

from django.utils import timezone

from alerts.common.repeating import keep_doing
from alerts.system.problems import HealthProblem
from alerts.system.pulse import INTERVAL
from alerts.system.status import read_status


class Banner:
    def __init__(self) -> None:
        self.problems: list[HealthProblem] = []
        self._started_at = timezone.now()

    def refresh(self) -> None:
        now = timezone.now()
        if abs(now - self._started_at) >= INTERVAL:  # workers that started with us need a moment
            self.problems = read_status(now).problems

    def keep_fresh(self) -> None:
        """Not on the pulse's thread, which a locked database would hold up."""
        self._started_at = timezone.now()  # this module may have been loaded long before the fork
        keep_doing("banner", self.refresh, INTERVAL)


banner = Banner()
