from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import models

from alerts.accounts.models import User
from alerts.common.durations import spell_duration
from channels.message import Severity
from channels.models import Channel

MAX_METHODS = 5
LONGEST_DELAY = timedelta(days=1)


def every_severity() -> list[str]:
    return list(Severity.values)


class ContactMethod(models.Model):
    """One way to reach a person.

    Each but email has an unlisted channel of its own. That holds its secret, and gives it the threads, the
    retries and the health that any channel has, apart from everyone else's.
    """

    class Type(models.TextChoices):
        EMAIL = "email"
        SLACK = "slack", "Slack direct message"
        APPRISE = "apprise", "Push or SMS"

    user = models.ForeignKey(User, models.CASCADE, related_name="contact_methods")
    type = models.CharField(max_length=16, choices=Type)
    after = models.DurationField(default=timedelta, blank=True)
    severities = models.JSONField(default=every_severity, blank=True)
    bot = models.ForeignKey(Channel, models.SET_NULL, null=True, blank=True, related_name="+")
    channel = models.OneToOneField(
        Channel, models.DO_NOTHING, db_constraint=False, null=True, editable=False, related_name="+"
    )

    class Meta:
        ordering = ["after", "id"]

    def __str__(self) -> str:
        return f"{self.get_type_display()} to {self.user.email}"

    def clean(self) -> None:
        if self.after > LONGEST_DELAY:
            raise ValidationError({"after": f"This can be {spell_duration(LONGEST_DELAY)} at most."})

    @property
    def obstacle(self) -> str:
        """Why a direct message cannot be sent at all. Empty if it can, and for the other types."""
        if self.type != self.Type.SLACK:
            return ""
        if self.bot is None:
            return "it has no Slack bot channel"
        if not self.bot.active:
            return f'the channel "{self.bot}" is inactive'
        return "" if self.user.slack_id else "the profile has no Slack ID"
