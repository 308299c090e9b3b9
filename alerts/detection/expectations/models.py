from datetime import datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.db import models

from alerts.common.durations import spell_duration
from alerts.detection.expectations.schedules import Schedule, next_working_due, read_schedule
from alerts.facts.catalog.models import Asset
from channels.models import timezone_choices
from deliveries.days_off import days_off
from deliveries.windows import HolidayWindow

MAX_SCHEDULE = 200


class Terms(NamedTuple):
    """What people set. The defaults expect nothing."""

    schedule: str = ""
    timezone: str = "UTC"
    holidays: list[str] = []
    grace: timedelta = timedelta(minutes=15)
    longest: timedelta | None = None
    shortest: timedelta | None = None
    paused: bool = False


# What the configuration file and the API call each.
TERM_KEYS = {name: f"{name}_duration" if name in ("longest", "shortest") else name for name in Terms._fields}


def spelt_terms(terms: Terms) -> dict[str, Any]:
    return {
        key: spell_duration(value) if isinstance(value, timedelta) else "" if value is None else value
        for key, value in zip(TERM_KEYS.values(), terms, strict=True)
    }


class Declared(NamedTuple):
    """What the workflow's orchestrator says; see `declared.py`."""

    schedule: str = ""
    timezone: str = "UTC"
    paused: bool = False
    binding: bool = False  # or the schedule is only proposed

    @classmethod
    def of(cls, schedule: Schedule | None, paused: bool, binding: bool) -> "Declared":
        return cls(str(schedule), schedule.zone.key, paused, binding) if schedule else cls(paused=paused)


DECLARED_FIELDS = tuple(f"declared_{name}" for name in Declared._fields)


class Timing(NamedTuple):
    """When runs are expected, from what people set and what was declared."""

    schedule: str
    timezone: str
    paused: bool


class Expectation(models.Model):
    """Written only under `alerts_lock`."""

    asset = models.OneToOneField(
        Asset, models.CASCADE, primary_key=True, related_name="expectation", verbose_name="workflow"
    )
    schedule = models.CharField(max_length=MAX_SCHEDULE, blank=True)
    timezone = models.CharField("time zone", max_length=64, choices=timezone_choices, default="UTC")
    holidays = models.JSONField(default=list, blank=True)
    grace = models.DurationField(default=Terms().grace)
    longest = models.DurationField("longest duration", null=True)
    shortest = models.DurationField("shortest duration", null=True)
    paused = models.BooleanField(default=False)

    declared_schedule = models.CharField(max_length=MAX_SCHEDULE, blank=True)
    declared_timezone = models.CharField(max_length=64, default="UTC")
    declared_paused = models.BooleanField(default=False)
    declared_binding = models.BooleanField(default=False)

    since = models.DateTimeField()  # when this schedule was set or resumed; nothing earlier is expected
    last_start = models.DateTimeField(null=True)
    unheard_until = models.DateTimeField(null=True)  # a run due by then is not asked for
    excuse = models.TextField(blank=True)  # why the last such run raised no alert
    look_at = models.DateTimeField(null=True, db_index=True)  # nothing can be late before this

    class Meta:
        verbose_name = "run expectation"

    def __str__(self) -> str:
        return f"Run expectations of {self.asset}"

    @property
    def terms(self) -> Terms:
        return Terms._make(getattr(self, name) for name in Terms._fields)

    @property
    def declared(self) -> Declared:
        return Declared._make(getattr(self, name) for name in DECLARED_FIELDS)

    @property
    def follows_tool(self) -> bool:
        return self.declared_binding and not self.schedule

    @property
    def timing(self) -> Timing:
        given = self.declared if self.follows_tool else self.terms
        return Timing(given.schedule, given.timezone, self.paused or self.declared_paused)

    @property
    def timetable(self) -> Schedule | None:
        schedule, zone, _ = self.timing
        return read_schedule(schedule, zone) if schedule else None

    @property
    def is_suspended(self) -> bool:
        return self.paused or self.asset.retired_at is not None

    @property
    def holiday_window(self) -> HolidayWindow:
        return HolidayWindow(days_off(self.holidays), ZoneInfo(self.timing.timezone))

    @property
    def asked_since(self) -> datetime:
        return max(self.since, self.unheard_until or self.since)

    def next_due(self) -> datetime | None:
        """The first run that is expected and has not started."""
        if not (timetable := self.timetable) or self.timing.paused or self.is_suspended:
            return None
        return next_working_due(timetable, self.holiday_window, self.asked_since, self.last_start)
