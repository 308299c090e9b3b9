from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone as clock

from alerts.accounts.people.names import name_key
from alerts.common.environments import marked
from alerts.facts.catalog.subjects import Subject, folded
from channels.models import timezone_choices
from deliveries.windows import WEEKDAYS, Window, covered_until


class Mute(models.Model):
    """Keeps alerts on chosen assets unsent from `start` to `end`, or in a weekly window between them."""

    name = models.CharField(max_length=100, unique=True)
    reason = models.CharField(max_length=500)
    assets = models.JSONField(default=list, blank=True, help_text="Names, or patterns such as load_*.")
    owners = models.JSONField(default=list, blank=True)
    tags = models.JSONField(default=list, blank=True)
    start = models.DateTimeField(default=clock.now)
    end = models.DateTimeField(db_index=True)
    repeat_start = models.TimeField("repeats from", null=True, blank=True)
    repeat_end = models.TimeField("repeats until", null=True, blank=True)
    repeat_days = models.JSONField("repeats on", default=list, blank=True)
    repeat_end_day = models.CharField("last day", max_length=3, blank=True, choices=list(WEEKDAYS.items()))
    timezone = models.CharField("time zone", max_length=64, choices=timezone_choices, default="UTC")
    from_file = models.BooleanField(
        default=False, db_default=False, editable=False
    )  # so pruning may delete it
    skip_runs = models.BooleanField("runs are skipped", default=False)

    class Meta:
        ordering = ["-end"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        problems = {}
        if not (self.assets or self.owners or self.tags):
            problems["assets"] = "Choose assets, owners or tags. The pattern * covers every asset."
        if self.start and self.end and self.end <= self.start:
            problems["end"] = "The end must be after the start."
        if (self.repeat_start is None) != (self.repeat_end is None) or (self.repeat_days and not self.window):
            problems["repeat_end"] = "A repeating mute needs both of its times."
        if problems:
            raise ValidationError(problems)

    @cached_property
    def window(self) -> Window | None:
        if self.repeat_start is None or self.repeat_end is None:
            return None
        days = frozenset(self.repeat_days)
        return Window(self.repeat_start, self.repeat_end, ZoneInfo(self.timezone), days, self.repeat_end_day)

    def in_force_until(self, moment: datetime) -> datetime | None:
        if not self.start <= moment < self.end:
            return None
        until = covered_until([self.window], moment) if self.window else self.end
        return until and min(until, self.end)

    @property
    def holds_until(self) -> datetime | None:
        """For a repeating mute, the end of the window that it is in."""
        return self.in_force_until(clock.now())

    def covers(self, subject: Subject) -> bool:
        """A bare name covers every environment, and `[ci] name` only that one."""
        [environment], bare = subject.environment, (subject.label, *subject.table_labels)
        names = {*bare, *(marked(name, environment) for name in bare)}
        return (
            any(name == pattern or fnmatchcase(name, pattern) for pattern in self.assets for name in names)
            or not subject.owner.isdisjoint(map(name_key, self.owners))
            or not subject.tag.isdisjoint(folded(self.tags))
        )
