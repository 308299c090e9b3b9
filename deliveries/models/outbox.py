"""What is still to be sent, and what was.

These rows outlive their channel: were they deleted with it, replacing a channel would make the last
day's alerts look undelivered, and they would be sent again.
"""

from django.db import models
from django.db.models import Q

from channels.message import Topic
from channels.models import Channel


class Envelope(models.Model):
    """A message's identity and progress. Its content is built from its notices at each attempt."""

    class State(models.TextChoices):
        PENDING = "pending"
        SENDING = "sending"
        SENT = "sent"
        FAILED = "failed"
        CANCELLED = "cancelled"

    uid = models.CharField(max_length=32, unique=True)
    channel = models.ForeignKey(Channel, models.DO_NOTHING, db_constraint=False, related_name="+")
    address = models.CharField(max_length=254, blank=True)
    topic = models.CharField(max_length=16, choices=Topic)
    template = models.CharField(max_length=64, blank=True)
    part = models.PositiveIntegerField(default=1)
    parts = models.PositiveIntegerField(default=1)
    total = models.PositiveIntegerField()
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    # The next attempt; while sending, the end of the worker's lease; empty once finished.
    due_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    plain = models.BooleanField(default=False)
    in_doubt = models.BooleanField(default=False)  # an earlier attempt may have arrived
    unanswered = models.PositiveIntegerField(default=0)  # how many may have
    apart = models.BooleanField(default=False)  # it fails where others get through, so it is never merged
    behind = models.BooleanField(default=False)  # it holds no news, so news on its channel goes first
    created_at = models.DateTimeField()
    reference = models.TextField(blank=True)  # how a provider with threads finds it once it is sent
    thread_id = models.BigIntegerField(null=True)  # the envelope that it replies to

    class Meta:
        indexes = [
            models.Index(fields=["state", "due_at"], condition=Q(due_at__isnull=False), name="envelope_due")
        ]


class Notice(models.Model):
    """One destination is to hear one thing about one alert. The unique key is what makes it once."""

    class State(models.TextChoices):
        AWAITING_CHECK = "awaiting_check"
        WAITING = "waiting"
        HELD = "held"
        BATCHED = "batched"
        SENT = "sent"
        FAILED = "failed"
        CANCELLED = "cancelled"
        COVERED = "covered"  # the destination knows of the incident, or someone has taken it on

    class Occasion(models.TextChoices):
        """Why it is more than a plain first telling. The label opens the subject."""

        REMINDER = "reminder"
        ESCALATION = "escalation", "Escalated"
        REPEATS = "repeats", "Summary of repeats"
        REOPENED = "reopened"
        ASSIGNED = "assigned", "Assigned to you"
        UNANSWERED = "unanswered"  # a person's later method, which goes only while the incident is open

    # A policy's steps are numbered by their delay in seconds, which is at least a minute.
    REOPENING_STEP, ASSIGNING_STEP = 1, 2

    UNFINISHED = (State.AWAITING_CHECK, State.WAITING, State.HELD, State.BATCHED)

    alert_id = models.BigIntegerField()
    asset_id = models.BigIntegerField()
    channel = models.ForeignKey(
        Channel, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    address = models.CharField(max_length=254, blank=True)
    topic = models.CharField(max_length=16, choices=Topic, default=Topic.RAISED)
    template = models.CharField(max_length=64, blank=True)
    step = models.PositiveIntegerField(default=0)  # 0 for the first telling, else a step of an escalation
    opening = models.PositiveIntegerField(default=0)  # of the incident, so that a step can go once for each
    occasion = models.CharField(max_length=16, choices=Occasion, blank=True)
    delay = models.PositiveIntegerField(null=True)  # of a person's later method: seconds behind their first
    rule_id = models.BigIntegerField(null=True)
    critical = models.BooleanField()
    reason = models.TextField(blank=True)  # why this destination
    # Nullable, or SQLite would copy the table to add them. First, what its person follows and it affects.
    followed = models.TextField(null=True)  # noqa: DJ001
    only_follows = models.BooleanField(null=True)  # they have no other reason to hear
    crowded = models.BooleanField(null=True)  # they get no more of a storm upstream for now
    batch = models.CharField(max_length=100, blank=True)  # notices of different batches never share a message
    state = models.CharField(max_length=16, choices=State, default=State.WAITING)
    due_at = models.DateTimeField(null=True)  # set while waiting or held
    held_for = models.TextField(blank=True)
    digest_from = models.DateTimeField(null=True)  # it goes with its channel's first digest after this
    failing_since = models.DateTimeField(null=True)  # the first attempt that did not deliver it
    # In seconds, in place of the channel's own.
    connect_timeout = models.FloatField(null=True)
    read_timeout = models.FloatField(null=True)
    envelope = models.ForeignKey(
        Envelope, models.DO_NOTHING, db_constraint=False, null=True, related_name="notices"
    )
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["alert_id", "channel", "address", "topic", "template", "step", "opening"],
                name="notice_once",
            )
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="notice_due"),
            models.Index(fields=["state"], condition=Q(state="awaiting_check"), name="notice_awaiting_check"),
            models.Index(
                fields=["topic", "state"], condition=Q(followed__isnull=False), name="notice_followed"
            ),
        ]
