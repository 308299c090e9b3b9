from django.db import models


class Turn(models.Model):
    """A run of a periodic task that has begun, or was asked for, and has not yet succeeded."""

    task = models.OneToOneField(
        "django_celery_beat.PeriodicTask", models.CASCADE, primary_key=True, related_name="turn"
    )
    since = models.DateTimeField()
    due_at = models.DateTimeField()  # the next attempt; during one, the end of the worker's lease
    lease = models.UUIDField(null=True)
    error = models.CharField(max_length=100, blank=True)  # the class of the last attempt's exception

    class Meta:
        app_label = "system"
