"""Polling: each due source is leased, and read to the end on a thread of its own.

The bookmark moves only when a poll reaches the end, and storing a report twice is harmless. So a poll
that is cut short, or that two workers make at once, loses and repeats nothing.
"""

import logging
import threading
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from django.db import DatabaseError, connection
from django.db.models import F
from django.utils import timezone

from alerts.common.alert_window import ALERT_WINDOW
from alerts.facts.catalog.models import AssetType
from alerts.facts.uptime.lateness import Arrival
from alerts.intake.sources import inventory
from alerts.intake.sources.models import PollState, Source
from alerts.intake.sources.odd_items import Tally, tallied
from alerts.intake.sources.orchestrator import NOT_LISTED, Orchestrator
from alerts.intake.sources.reachability import watch_sources
from alerts.intake.sources.store import store_page
from alerts.intake.sources.tool import PollWindow, SourceError
from channels.configure import stored_settings
from channels.provider import Settings
from channels.replies import quote
from deliveries.db.locks import alerts_lock
from deliveries.db.sql import writing

logger = logging.getLogger(__name__)

LEASE = timedelta(minutes=2)
RENEW_AFTER = timedelta(seconds=10)
RETRY_AFTER = timedelta(minutes=1)
# For clocks that disagree, and for changes that the tool commits some time after it dates them.
OVERLAP = timedelta(minutes=10)
JOBS_AT_ONCE = 500  # under one `alerts_lock`, during which no alert is judged
# This many unreadable items and no other mean that the tool's answers have changed. The bookmark then waits.
WHOLLY_UNREADABLE = 3
OMISSIONS_SHOWN = 20
OMISSIONS_SHOWN_FOR = timedelta(days=7)


def start_due_polls() -> list[threading.Thread]:
    """Returns at once. A slow source must not occupy one of the worker's few threads, which also deliver."""
    now = timezone.now()
    threads = [
        threading.Thread(target=_poll_on_thread, args=[state], name=f"poll {state.source}", daemon=True)
        for state in lease_due(now)
    ]
    for thread in threads:
        thread.start()
    watch_sources(now)  # for sources that were switched off or deleted
    return threads


def lease_due(now: datetime) -> list[PollState]:
    due = PollState.objects.filter(due_at__lte=now)
    if not (ids := list(due.filter(source__active=True).values_list("pk", flat=True))):
        return []
    lease = uuid4()
    with writing():
        due.filter(pk__in=ids).update(lease=lease, due_at=now + LEASE)
    return list(PollState.objects.filter(lease=lease).select_related("source"))


def readable_settings(source: Source) -> Settings:
    if (settings := stored_settings(source)) is None:
        raise SourceError("Its settings were encrypted with a key that the installation no longer has")
    return settings


def poll(state: PollState) -> None:
    source, started = state.source, timezone.now()
    since = state.read_until - OVERLAP if state.read_until else state.watched_since - ALERT_WINDOW
    window = PollWindow(
        source.name, since, started, state.watched_since, state.read_until is None, state.notes
    )
    arrival = Arrival(unread_since=state.read_until or state.watched_since)
    renewed = started
    try:
        settings = readable_settings(source)
        with tallied() as jobs:  # first, so that a new job's failure finds its owners
            listed = _list_jobs(state, settings, window, jobs)
        with tallied() as items:
            for page in source.provider.read(settings, window):
                store_page(source, page, arrival)
                if (now := timezone.now()) - renewed >= RENEW_AFTER:
                    if not _update(state, due_at=now + LEASE):
                        return
                    renewed = now
        if not items.kept and len(items.lost) >= WHOLLY_UNREADABLE:
            raise SourceError(f"Nothing that it lists can be read. {quote(items.left_out[0], settings)}")
    except SourceError as error:
        _record_failure(state, str(error))
    except DatabaseError:
        raise  # ours, and no fault of the source
    except Exception as error:
        logger.exception("Polling the source %s failed", source)
        _record_failure(
            state, f"Tocsin could not read its answer ({type(error).__name__}); see the server's log"
        )
    else:
        answered = {"read_until": started, "failures": 0, "failing_since": None, "last_error": ""} | listed
        left_out = [quote(text, settings) for text in dict.fromkeys(items.left_out + jobs.left_out)]
        answered["left_out"] = _with_omissions(state, left_out, started)
        _update(state, lease=None, due_at=started + source.interval, notes=window.notes, **answered)
    watch_sources(timezone.now())


def _list_jobs(state: PollState, settings: Settings, window: PollWindow, jobs: Tally) -> dict[str, Any]:
    """Returns the fields of `PollState` to set. A refused list must not keep runs from being read."""
    tool = state.source.provider
    if not (isinstance(tool, Orchestrator) and inventory.is_due(state, window.now)):
        return {}
    binding = getattr(settings, "expect_schedules", False)
    present = set()
    try:
        for page in tool.definitions(settings, window):
            for first in range(0, len(page), JOBS_AT_ONCE):
                with alerts_lock():
                    # A source that was switched off meanwhile would never withdraw these schedules.
                    if not _update(state, due_at=timezone.now() + LEASE):
                        return {}
                    inventory.store_definitions(
                        window.source, page[first : first + JOBS_AT_ONCE], binding, window.now
                    )
            present |= {each.name for each in page if each.type == AssetType.PIPELINE}
    except SourceError as error:
        return {"last_error": f"{NOT_LISTED}: {error}"}
    if not jobs.lost:  # a job that could not be read has not left
        inventory.follow_departures(window.source, present, window.notes, window.now)
    return {"listed_at": window.now}


def _with_omissions(state: PollState, left_out: list[str], now: datetime) -> dict[str, str]:
    """Earlier ones stay for a while, since an item is soon out of the polls' reach."""
    latest = dict.fromkeys(left_out[:OMISSIONS_SHOWN], now.isoformat())
    if len(left_out) > OMISSIONS_SHOWN or latest.keys() - state.left_out.keys():
        logger.warning("Left out of the poll of %s: %s", state.source, "; ".join(left_out))
    earlier = [
        (text, at.isoformat())
        for at, text in state.omissions
        if text not in latest and now - at < OMISSIONS_SHOWN_FOR
    ]
    return latest | dict(earlier[: OMISSIONS_SHOWN - len(latest)])


def _record_failure(state: PollState, error: str) -> None:
    now = timezone.now()
    failure = {"failures": F("failures") + 1, "failing_since": state.failing_since or now}
    _update(state, lease=None, due_at=now + RETRY_AFTER, last_error=error, **failure)


def _update(state: PollState, **fields: Any) -> bool:
    """False if the lease has passed to another poll, or the source was changed or deleted."""
    with writing():
        return bool(PollState.objects.filter(pk=state.pk, lease=state.lease).update(**fields))


def _poll_on_thread(state: PollState) -> None:
    try:
        poll(state)
    except DatabaseError:
        logger.exception("Polling the source %s will be tried again when its lease runs out", state.source)
    finally:
        connection.close()
