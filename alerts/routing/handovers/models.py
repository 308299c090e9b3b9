from django.db import models

from alerts.accounts.models import User
from alerts.routing.rotations.models import Rotation


class Sighting(models.Model):
    """A recent moment at which someone was on call. A break since then makes their shift a new one."""

    rotation = models.ForeignKey(Rotation, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rotation", "user"], name="sighting_once")]


class ShiftNotice(models.Model):
    """Something that a person has yet to hear of their shifts. It is deleted once sent."""

    rotation = models.ForeignKey(Rotation, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    text = models.TextField(blank=True)  # empty for a hand-over, which is worded when it is sent
    stale_at = models.DateTimeField(null=True)  # of a text; a hand-over is stale once they are off again
    due_at = models.DateTimeField()
    failing_since = models.DateTimeField(null=True)


class Feed(models.Model):
    """The secret in the address of a person's calendar."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    sealed_secret = models.TextField()

    class Meta:
        verbose_name = "calendar feed"

    def __str__(self) -> str:
        return f"The shifts of {self.user.email}"
