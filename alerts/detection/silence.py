"""What has not come can be judged only up to the last moment at which reports were being received."""

from collections.abc import Callable
from datetime import datetime

from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.facts.uptime.models import Uptime


def judge_silence(watch: Callable[[Uptime, datetime], None]) -> None:
    """Give `watch` the last heartbeat, once all that came by then is judged. It takes its own locks."""
    if uptime := Uptime.objects.first():
        uptime.until = min(uptime.until, timezone.now())  # its host's clock may be ahead
        judge_backlog()
        watch(uptime, timezone.now())
