from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.timezone import now as present

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from channels.models import Channel, timezone_choices
from deliveries.windows import WEEKDAYS


def takes_reports(channel: Channel) -> bool:
    """A report must page nobody, and a program that reads alerts would not know it."""
    return not (channel.tracks_state or channel.provider.takes_every_alert)


class WeeklyReport(models.Model):
    name = models.CharField(max_length=100, unique=True)
    team = models.ForeignKey(
        Team, models.CASCADE, null=True, blank=True, related_name="+", help_text="Only what this team owns."
    )
    channel = models.ForeignKey(
        Channel,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="A chat or Email channel.",
    )
    users = models.ManyToManyField(
        User,
        blank=True,
        related_name="+",
        help_text="Emailed through that Email channel, or else the installation's mail server.",
    )
    day = models.CharField(max_length=3, choices=list(WEEKDAYS.items()), default="mon")
    at = models.TimeField(default=time(9))
    timezone = models.CharField("time zone", max_length=64, choices=timezone_choices, default="UTC")
    since = models.DateTimeField(default=present, editable=False)  # of this schedule; no earlier turn is owed
    queued_for = models.DateField(null=True, editable=False)  # the day of the last turn

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.channel and not takes_reports(self.channel):
            raise ValidationError({"channel": f'"{self.channel}" is no chat or Email channel.'})

    def last_turn(self, now: datetime) -> datetime:
        """In its own zone."""
        today = now.astimezone(ZoneInfo(self.timezone)).date()
        day = today - timedelta(days=(today.weekday() - list(WEEKDAYS).index(self.day)) % 7)
        return self._turn(day if self._turn(day).astimezone(UTC) <= now else day - timedelta(days=7))

    def next_turn(self, now: datetime) -> datetime:
        day = self.last_turn(now).date() + timedelta(days=7)
        return self._turn(day + timedelta(days=7) * (day == self.queued_for))

    def _turn(self, day: date) -> datetime:
        return datetime.combine(day, self.at, ZoneInfo(self.timezone))


class Copy(models.Model):
    """A report on its way to one destination. It is deleted once sent."""

    report = models.ForeignKey(WeeklyReport, models.CASCADE, related_name="copies")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")  # or else the chat channel
    until = models.DateField()  # the day after its week
    due_at = models.DateTimeField()
    failing_since = models.DateTimeField(null=True)
