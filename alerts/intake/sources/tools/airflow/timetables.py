"""A DAG's schedule. The API gives its cron expression and its next run, but not its time zone.

So we look for a zone in which the expression gives that next run. If the zone's clocks change on another day
than the DAG's, the two disagree before the run is due, and we look again.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from alerts.detection.expectations.schedules import EARLY, Cron, Schedule
from alerts.intake.sources.jobs import readable
from alerts.intake.sources.tools.airflow.api import AirflowApi, Dag
from alerts.intake.sources.web import RefusedError

_OR_ASSETS = re.compile(r"^(Asset|Dataset) or ")
_DELTA = re.compile(r"(?:(\d+) days?, )?(\d+):(\d\d):(\d\d)")
_EVERY_OFFSET = (
    *(f"Etc/GMT{hours:+}" for hours in sorted(range(-14, 13), key=abs) if hours),
    *("Asia/Kolkata", "Asia/Kathmandu", "Asia/Tehran", "Asia/Kabul", "Asia/Yangon", "Pacific/Chatham"),
    *("Australia/Darwin", "Australia/Adelaide", "America/St_Johns"),
)


class Timetables:
    def __init__(self, api: AirflowApi, dags: Sequence[Dag], zones: Mapping[str, str], now: datetime) -> None:
        self._api, self._dags, self._now = api, dags, now
        self.zones = {dag.dag_id: zones[dag.dag_id] for dag in dags if dag.dag_id in zones}  # as last chosen

    def schedule_of(self, dag: Dag) -> Schedule | None:
        if not (dag.next_run or dag.next_logical_date):  # it has none, or its end date has passed
            return None
        summary = _OR_ASSETS.sub("", dag.timetable)
        if delta := _DELTA.fullmatch(summary):
            interval = readable("every {}d {}h {}m {}s".format(*delta.groups("0")))
            return interval if interval and self._explains([interval], dag.next_run) else None
        expressions = sorted(text for text in summary.split(", ") if isinstance(readable(text), Cron))
        for zone in self._zones_to_try(dag) if expressions else ():
            crons = [cron for text in expressions if (cron := readable(text, zone))]
            if self._explains(crons, dag.next_run):
                self.zones[dag.dag_id] = zone
                return crons[0]
        return None

    def _zones_to_try(self, dag: Dag) -> Iterator[str]:
        # A mere offset is not proposed: once accepted, it would no longer follow the DAG's clocks.
        offsets = _EVERY_OFFSET if self._api.settings.expect_schedules else ()
        if (last := self.zones.get(dag.dag_id)) and (offsets or last in (self._default_zone, "UTC")):
            yield last
        if dag.next_run:
            yield from (self._default_zone, "UTC", *offsets)

    def _explains(self, schedules: Sequence[Schedule], next_run: datetime | None) -> bool:
        """Whether they give that run next. They do not while a DAG waits for its start date."""
        if not (schedules and next_run):
            return bool(schedules)
        before = next_run - timedelta(seconds=1)
        return any(
            not isinstance(each, Cron) or each.after(before) == next_run for each in schedules
        ) and all(next_run <= each.next_due(self._now + EARLY, None) for each in schedules)

    @cached_property
    def _default_zone(self) -> str:
        if shown := next((dag for dag in self._dags if not dag.is_hidden), None):
            with suppress(RefusedError):
                return self._api.default_zone(shown)
        return "UTC"
