from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from alerts.common.durations import LONGEST
from alerts.routing.rotations.layers import Layer
from channels.encryption import seal, unseal
from channels.models import timezone_choices

MAX_LAYERS = 20
MAX_PEOPLE = 200
MAX_OVERRIDES = 2_000
SHORTEST_TURN = timedelta(hours=1)
YEARS = range(2015, 2101)  # turns are counted from the start


class Rotation(models.Model):
    """Change it, and its overrides, through `configure`, which keeps its history."""

    name = models.CharField(max_length=100, unique=True)
    timezone = models.CharField("time zone", max_length=64, choices=timezone_choices, default="UTC")
    layers = models.JSONField(default=list, blank=True)  # as the configuration file has them
    sealed_calendar = models.TextField(blank=True, editable=False)
    calendar_copy = models.TextField(blank=True)  # the file, or the last good copy from the address
    calendar_read_at = models.DateTimeField(null=True, editable=False)
    calendar_fault = models.TextField(blank=True, editable=False)  # why the last reading failed

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def calendar_url(self) -> str:
        """A secret, since whoever has it can read the calendar."""
        return unseal(self.sealed_calendar) if self.sealed_calendar else ""

    @calendar_url.setter
    def calendar_url(self, url: str) -> None:
        self.sealed_calendar = seal(url) if url else ""

    def clean(self) -> None:
        if Rotation.objects.filter(name__iexact=self.name).exclude(pk=self.pk).exists():
            raise ValidationError({"name": "A rotation of this name already exists."})
        if not (self.layers or self.sealed_calendar or self.calendar_copy):
            raise ValidationError("A rotation needs people, or a calendar to follow.")
        if len(self.layers) > MAX_LAYERS:
            raise ValidationError({"layers": f"A rotation has at most {MAX_LAYERS} layers."})
        for layer in self.layers:
            check_layer(layer)


def check_layer(stored: dict[str, Any]) -> None:
    layer = Layer.read(stored, "UTC")
    if not 1 <= len(layer.people) <= MAX_PEOPLE:
        raise ValidationError(f"A layer has between 1 and {MAX_PEOPLE} people.")
    if layer.every < SHORTEST_TURN:
        raise ValidationError("A turn lasts at least an hour.")
    if layer.start.year not in YEARS:
        raise ValidationError(f"The first turn starts between {YEARS[0]} and {YEARS[-1]}.")


class Override(models.Model):
    """Someone is on call out of turn. A swap is two of these."""

    rotation = models.ForeignKey(Rotation, models.CASCADE, related_name="overrides")
    person = models.EmailField()
    instead_of = models.EmailField(blank=True)  # empty for whoever's turn it is
    start = models.DateTimeField()
    end = models.DateTimeField()
    made_by = models.TextField(blank=True)  # empty if the configuration file lists it

    class Meta:
        ordering = ["start", "end", "person", "instead_of"]

    def __str__(self) -> str:
        return f"{self.person} in {self.rotation}"

    def clean(self) -> None:
        if self.start and self.end and not timedelta() < self.end - self.start <= LONGEST:
            raise ValidationError({"end": f"An override ends after its start, within {LONGEST.days} days."})
        if self.person == self.instead_of:
            raise ValidationError({"person": "Nobody can cover for themselves."})


class RotationVersion(models.Model):
    """All that decided who was on call from one edit to the next. The first also holds before its time."""

    rotation = models.ForeignKey(Rotation, models.CASCADE, related_name="versions")
    since = models.DateTimeField()
    until = models.DateTimeField(null=True)  # empty for the present one
    plan = models.TextField()  # for `duty.read_plan`
    gone = models.JSONField(default=list)  # those of its people who had left
