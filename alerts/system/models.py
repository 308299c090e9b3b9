from datetime import datetime, timedelta

from django.db import models

SILENCE = timedelta(minutes=1)
CLOCK_TOLERANCE = timedelta(minutes=1)  # how far the clocks of two hosts may differ


class ProcessRole(models.TextChoices):
    WEB = "web"
    WORKER = "worker"
    SCHEDULER = "scheduler"


class PulseQuerySet(models.QuerySet["Pulse"]):
    def alive(self, now: datetime) -> "PulseQuerySet":
        return self.filter(at__range=(now - SILENCE, now + CLOCK_TOLERANCE))


class Pulse(models.Model):
    """When one part of one process last reached the database."""

    role = models.CharField(max_length=16, choices=ProcessRole)
    process = models.TextField()
    at = models.DateTimeField()
    key = models.CharField(max_length=16)  # the fingerprint of the key that it encrypts with
    started_at = models.DateTimeField(null=True)
    settings = models.JSONField(default=dict)  # a digest of each, never its value
    reaches_broker = models.BooleanField(default=True)

    objects = PulseQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["role", "process"], name="pulse_once")]


class OutsideHeartbeat(models.Model):
    """The one row that says how the last call of TOCSIN_HEARTBEAT_URL went."""

    at = models.DateTimeField()
    error = models.TextField(blank=True)


class KeyCheck(models.Model):
    """The one row that tells a wrong encryption key from the right one, even before a secret is stored."""

    sealed_sample = models.TextField()
