from django.db import models

from channels.models import Channel


class LogEntry(models.Model):
    """One attempt to send, or one decision not to."""

    class Status(models.TextChoices):
        SENT = "sent"
        FAILED = "failed"
        RETRYING = "retrying"
        HELD = "held"
        CANCELLED = "cancelled"
        SKIPPED = "skipped"

    at = models.DateTimeField("time", db_index=True)
    status = models.CharField(max_length=16, choices=Status)
    code = models.CharField(max_length=32, default="")  # a `codes` value; with choices, each would migrate
    reason = models.TextField()
    rule_id = models.BigIntegerField(null=True)  # the rule that it is about, if it is about only one
    channel = models.ForeignKey(
        Channel, models.DO_NOTHING, db_constraint=False, db_index=False, null=True, related_name="+"
    )
    channel_name = models.CharField("channel", max_length=100, blank=True)
    recipient = models.CharField(max_length=254, blank=True)
    alert_count = models.PositiveIntegerField("alerts")
    message_id = models.CharField(max_length=32, blank=True)
    attempt = models.PositiveIntegerField(null=True)
    possibly_repeated = models.BooleanField("possibly sent twice", default=False)
    subject = models.TextField(blank=True)
    content = models.TextField("message as sent", blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["status", "at"], name="log_status"),
            models.Index(fields=["channel", "status", "at"], name="log_channel"),
            models.Index(fields=["at"], condition=models.Q(possibly_repeated=True), name="log_repeated"),
        ]
        verbose_name = "log row"
        verbose_name_plural = "execution log"

    def __str__(self) -> str:
        return f"{self.get_status_display()}: {self.subject or self.reason}"

    @property
    def full_reason(self) -> str:
        """The reason of a row that was sent says by itself that it may be a repeat."""
        is_unsaid = self.possibly_repeated and self.status != self.Status.SENT
        return f"Possibly sent twice. {self.reason}" if is_unsaid else self.reason


class LogLink(models.Model):
    """An alert that a log row is about."""

    entry = models.ForeignKey(LogEntry, models.CASCADE, db_constraint=False, related_name="links")
    alert_id = models.BigIntegerField(db_index=True)
    asset_id = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["asset_id", "entry"], name="loglink_asset")]
