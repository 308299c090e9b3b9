from collections.abc import Callable
from datetime import datetime

from django.utils import timezone

from alerts.inbox.raising import alerts_lock
from alerts.intake.judging import judge_backlog
from alerts.uptime.models import Uptime


def judge_silence(watch: Callable[[Uptime, datetime], None]) -> None:
    """Let `watch` look for what did not come by the last heartbeat, once all that did come is judged."""
    if uptime := Uptime.objects.first():
        judge_backlog()
        with alerts_lock():
            watch(uptime, timezone.now())
