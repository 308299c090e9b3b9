from datetime import datetime
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.utils import timezone as clock

from channels.models import Channel, timezone_choices
from deliveries import window_words
from deliveries.days_off import days_off
from deliveries.windows import WEEKDAYS, HolidayWindow, Window, covered_until


class WeeklySchedule(models.Model):
    """The stored form of a `Window`."""

    days = models.JSONField(
        default=list, blank=True, help_text="The days on which it starts; none means all."
    )
    start = models.TimeField()
    end = models.TimeField(help_text="At or before the start, this is on the next day.")
    end_day = models.CharField(
        max_length=3,
        blank=True,
        choices=list(WEEKDAYS.items()),
        help_text="For a window of several days, such as a weekend.",
    )
    timezone = models.CharField("time zone", max_length=64, choices=timezone_choices, default="UTC")

    class Meta:
        abstract = True

    @property
    def window(self) -> Window:
        return Window(self.start, self.end, ZoneInfo(self.timezone), frozenset(self.days), self.end_day)

    @property
    def in_words(self) -> str:
        return window_words.describe(self.window)


class QuietHours(WeeklySchedule):
    name = models.CharField(max_length=100, unique=True)
    everyone = models.BooleanField("whole installation", default=False)
    channels = models.ManyToManyField(Channel, blank=True, related_name="quiet_hours")
    people = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="quiet_hours")
    personal = models.BooleanField(default=False)  # set on a profile, by the person whom it holds
    allow_critical = models.BooleanField("let critical alerts through", default=False)
    holidays = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["name"]
        verbose_name = verbose_name_plural = "quiet hours"

    def __str__(self) -> str:
        return self.name

    @property
    def windows(self) -> tuple[Window, HolidayWindow]:
        return self.window, HolidayWindow(days_off(self.holidays), ZoneInfo(self.timezone))

    def is_in_force(self, moment: datetime) -> bool:
        return covered_until(self.windows, moment) is not None

    @property
    def in_words(self) -> str:
        holidays = f", and all day on holidays ({', '.join(self.holidays)})" if self.holidays else ""
        return super().in_words + holidays

    @property
    def outlook(self) -> str:
        """When it next starts and ends."""
        other_zone = f" ({self.timezone})" if self.timezone != clock.get_current_timezone_name() else ""
        window, holidays = self.windows
        return window_words.outlook(window, clock.now(), holidays) + other_zone

    @property
    def covers_nothing(self) -> bool:
        return not (
            self.everyone
            or any(channel.active for channel in self.channels.all())
            or any(person.is_active for person in self.people.all())
        )
