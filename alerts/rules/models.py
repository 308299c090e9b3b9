import secrets
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Lower

from alerts.accounts.models import User
from channels.models import Channel


def _timeout(default: int, most: int) -> models.FloatField:
    limits = [MinValueValidator(0.1), MaxValueValidator(most)]
    return models.FloatField(default=default, validators=limits, help_text="In seconds.")


def new_stamp() -> int:
    return secrets.randbits(31)


class Rule(models.Model):
    """The four lists hold the parts that `spec.py` defines. Save through `editing.save_rule`."""

    name = models.CharField(max_length=100, unique=True)
    description = models.TextField(blank=True, max_length=2_000)
    active = models.BooleanField(default=True, help_text="An inactive rule matches nothing.")
    sources = models.JSONField(default=list)
    filters = models.JSONField(default=list, blank=True)
    triggers = models.JSONField(default=list, blank=True)
    destinations = models.JSONField(default=list, blank=True)
    connect_timeout = _timeout(10, most=30)
    read_timeout = _timeout(12, most=60)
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
        return ""


class Match(models.Model):
    """A rule matched an alert, as it was decided at the time."""

    rule = models.ForeignKey(
        Rule, models.CASCADE, db_constraint=False, db_index=False, related_name="matches"
    )
    alert = models.ForeignKey("inbox.Alert", models.CASCADE, db_constraint=False, related_name="matches")
    reason = models.TextField()
    reached = models.JSONField()  # pairs of a channel's id and an address
    gaps = models.JSONField()  # a sentence for each destination that came to nobody

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rule", "alert"], name="match_once")]


class Team(models.Model):
    """Assets name a team among their owners, followers, assignees or mentions, in any letter case."""

    name = models.CharField(max_length=100)
    channel = models.ForeignKey(
        Channel,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="teams",
        help_text="Where the team hears. Without an active one, each member gets an email.",
    )
    members = models.ManyToManyField(User, blank=True, related_name="teams")

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="team_name", violation_error_message="A team of this name already exists."
            )
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if "@" in self.name:
            raise ValidationError({"name": "With an @ it would be taken for an email address."})
