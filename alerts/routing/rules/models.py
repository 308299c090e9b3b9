import secrets
from functools import lru_cache
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from channels.message import Wording
from channels.models import Channel
from templates_app.models import SavedTemplate, body_field, subject_field, tidy

MAX_DESCRIPTION = 2_000


def _timeout(default: int, most: int) -> models.FloatField:
    limits = [MinValueValidator(0.1), MaxValueValidator(most)]
    return models.FloatField(default=default, validators=limits, help_text="In seconds.")


def new_stamp() -> int:
    return secrets.randbits(31)


@lru_cache(maxsize=1_024)  # it is asked for once for each alert of a storm
def _custom_key(wording: Wording) -> str:
    return "custom:" + sha256("\0".join(wording).encode()).hexdigest()[:32]


def written_template(saved_name: str | None, subject: str, body: str) -> str | dict[str, str] | None:
    """As the configuration file and the API have it."""
    return saved_name or {part: text for part, text in (("subject", subject), ("body", body)) if text} or None


class Rule(models.Model):
    """The four lists hold the parts that `spec.py` defines. Save through `editing.save_rule`."""

    name = models.CharField(max_length=100, unique=True)
    description = models.TextField(blank=True, max_length=MAX_DESCRIPTION)
    active = models.BooleanField(default=True, help_text="An inactive rule matches nothing.")
    sources = models.JSONField(default=list)
    filters = models.JSONField(default=list, blank=True)
    triggers = models.JSONField(default=list, blank=True)
    destinations = models.JSONField(default=list, blank=True)
    connect_timeout = _timeout(10, most=30)
    read_timeout = _timeout(12, most=60)
    # With neither a saved template nor words of its own, it uses the System Default Template.
    saved_template = models.ForeignKey(
        SavedTemplate, models.PROTECT, null=True, blank=True, related_name="rules"
    )
    template_subject = subject_field(default="")
    template_body = body_field(default="")
    escalation = models.ForeignKey(
        "escalation.Policy",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="rules",
        verbose_name="escalation policy",
        help_text="What happens while nobody acknowledges an alert that this rule matched.",
    )
    # New at each save. It tells workers to read the rules again, and an editor that someone else has saved.
    stamp = models.IntegerField(default=new_stamp, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.stamp = new_stamp()
        super().save(*args, **kwargs)

    @property
    def template_key(self) -> str:
        """The `Route.template` of this rule's routes. Empty for the System Default Template."""
        if self.saved_template_id:
            return f"saved:{self.saved_template_id}"
        return _custom_key(self.wording) if self.template_subject or self.template_body else ""

    @property
    def wording(self) -> Wording:
        saved = self.saved_template
        return saved.wording if saved else Wording(self.template_subject, self.template_body)

    @property
    def template_as_written(self) -> str | dict[str, str] | None:
        saved = self.saved_template
        return written_template(saved.name if saved else None, self.template_subject, self.template_body)

    def use_template(self, template: SavedTemplate | Wording | None) -> None:
        self.saved_template = template if isinstance(template, SavedTemplate) else None
        self.template_subject, self.template_body = (
            tidy(*template) if isinstance(template, Wording) else Wording()
        )


class Match(models.Model):
    """A rule matched an alert, as it was decided at the time."""

    rule = models.ForeignKey(
        Rule, models.CASCADE, db_constraint=False, db_index=False, related_name="matches"
    )
    alert = models.ForeignKey("inbox.Alert", models.CASCADE, db_constraint=False, related_name="matches")
    reason = models.TextField()
    reached = models.JSONField()  # pairs of a channel's id and an address
    gaps = models.JSONField()  # a sentence for each name that came to nobody
    decided_at = models.DateTimeField(null=True)  # when it first matched; empty in rows of older versions
    # Who was told only for being further downstream, and whether others were not; see `resolver/crowding.py`.
    spread = models.TextField(null=True)  # noqa: DJ001
    is_cut = models.BooleanField(null=True)
    sum_up_at = models.DateTimeField(
        null=True
    )  # set until those who were left out have a `StormSummary` of it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rule", "alert"], name="match_once")]
        indexes = [
            models.Index(
                fields=["decided_at"], condition=models.Q(spread__isnull=False), name="match_spread"
            ),
            models.Index(
                fields=["sum_up_at"], condition=models.Q(sum_up_at__isnull=False), name="match_owed"
            ),
        ]


class StormSummary(models.Model):
    """What a storm kept from one destination downstream. It is deleted once sent."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="+")
    address = models.CharField(max_length=254, blank=True)
    # Set if they are addressed as a person, and so choose how they are reached.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    names = models.JSONField()  # by which assets list them
    subject = models.TextField()
    text = models.TextField()
    made_at = models.DateTimeField()
    due_at = models.DateTimeField()
    failing_since = models.DateTimeField(null=True)
