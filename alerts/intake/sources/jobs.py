"""What an orchestrator says of its jobs, whether or not they have run."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from zoneinfo import ZoneInfoNotFoundError

from alerts.common.fields import spelled_as_reported
from alerts.detection.expectations.models import MAX_SCHEDULE
from alerts.detection.expectations.schedules import Schedule, read_schedule
from alerts.facts.catalog.identity import fitted_name
from alerts.facts.catalog.models import AssetType
from alerts.facts.catalog.reports import MAX_LABELS, MAX_UPSTREAM, AssetDetails


class Definition(NamedTuple):
    """A job, or a table that jobs build."""

    name: str
    details: AssetDetails
    schedule: Schedule | None = None
    paused: bool = False
    type: AssetType = AssetType.PIPELINE


def details(
    *,
    owners: Iterable[str],
    tags: Iterable[str],
    description: str | None,
    upstream: Iterable[str] | None,
    **others: Any,
) -> AssetDetails:
    """Made to fit, so that one odd tag costs no job its owners. No `upstream` means that it is not known."""
    return AssetDetails.model_validate(
        {
            "owners": _names(owners)[:MAX_LABELS],
            "tags": _names(tags)[:MAX_LABELS],
            "description": description or "",
            "upstream": None if upstream is None else _names(upstream)[:MAX_UPSTREAM],
            **others,
        }
    )


def name_of(text: str) -> str:
    return fitted_name(spelled_as_reported(fitted_name(text)))


def readable(text: str, zone: str | None = None) -> Schedule | None:
    """Nothing for what Tocsin cannot follow, such as a cron expression with seconds."""
    with suppress(ValueError, OSError, ZoneInfoNotFoundError):
        return read_schedule(text, zone or "UTC") if len(text) <= MAX_SCHEDULE else None
    return None


def one_schedule(schedules: Sequence[tuple[Schedule | None, bool]]) -> tuple[Schedule | None, bool]:
    """From each schedule and whether it is on: the one to expect, and whether all are off."""
    running = [schedule for schedule, is_on in schedules if is_on]
    chosen = min(filter(None, running or [schedule for schedule, _ in schedules]), key=str, default=None)
    return chosen, bool(schedules) and not running


def _names(texts: Iterable[str]) -> list[str]:
    return sorted(set(filter(None, map(name_of, texts))))
