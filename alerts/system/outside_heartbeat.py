"""Calling TOCSIN_HEARTBEAT_URL, so that another service notices when Tocsin stops."""

import logging

from django.conf import settings
from django.utils import timezone

from alerts.system.models import OutsideHeartbeat, ProcessRole
from alerts.system.status import read_status
from channels.network.client import request
from channels.network.errors import NetworkError
from deliveries.db.sql import upsert_rows, writing

logger = logging.getLogger(__name__)


def send_heartbeat() -> None:
    """That this runs at all shows that a worker and the database work."""
    if not settings.HEARTBEAT_URL:
        return
    now = timezone.now()
    if error := _reason_to_withhold() or _call():
        logger.warning("Outside heartbeat: %s", error)
    with writing():
        upsert_rows(OutsideHeartbeat, ["id", "at", "error"], [(1, now, error)])


def _reason_to_withhold() -> str:
    status = read_status(timezone.now())
    reasons = [problem.text for problem in status.problems if problem.withholds_heartbeat]
    if not status.running(ProcessRole.WEB):
        reasons.append("No web process is running.")
    return f"Withheld. {' '.join(reasons)}" if reasons else ""


def _call() -> str:
    try:
        reply = request("GET", settings.HEARTBEAT_URL, need_whole_reply=False)
    except NetworkError as error:
        return str(error)
    return "" if reply.ok else f"The receiver answered {reply.status}"
