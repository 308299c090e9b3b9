from collections.abc import Callable
from datetime import datetime

from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.facts.uptime.models import Uptime
from deliveries.db.locks import alerts_lock


def heard_until() -> Uptime | None:
    """The last heartbeat, once all that came by then is judged."""
    if uptime := Uptime.objects.first():
        uptime.until = min(uptime.until, timezone.now())  # its host's clock may be ahead
        judge_backlog()
    return uptime


def judge_silence(watch: Callable[[Uptime, datetime], None]) -> None:
    """Let `watch` look for what did not come, in one transaction."""
    if uptime := heard_until():
        with alerts_lock():
            watch(uptime, timezone.now())
