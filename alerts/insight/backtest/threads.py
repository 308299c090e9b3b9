"""The threads of a replay. Replies to different threads are separate messages, as in `deliveries.threads`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from alerts.incidents.life import Life
from alerts.insight.backtest.causes import Causes
from alerts.insight.backtest.tracked import RAISED, Pending, Tracked
from deliveries.threads import THREAD_LIFE


@dataclass(slots=True, eq=False)
class Thread:
    begun_at: datetime


class Threads:
    """Those of one channel."""

    def __init__(self, causes: Causes) -> None:
        self._causes = causes
        self._of_alert: dict[Tracked, Thread] = {}
        self._of_incident: dict[tuple[Life | None, str], Thread] = {}  # with a template

    def of(self, notice: Pending, now: datetime) -> Thread | None:
        if notice.topic is not RAISED:
            return self._of_alert.get(notice.alert)
        if life := notice.alert.life:
            for one in (life, self._causes.of(life)):
                thread = self._of_incident.get((one, notice.template))
                if thread and thread.begun_at > now - THREAD_LIFE:
                    return thread
        return None

    def record(self, message: Sequence[Pending], thread: Thread | None, now: datetime) -> None:
        """Outside a thread a message begins one."""
        thread = thread or Thread(now)
        for notice in message:
            self._of_alert[notice.alert] = thread
            if notice.alert.life:
                self._of_incident[notice.alert.life, notice.template] = thread
