from django.db import models

BY_SCHEDULE = "the schedule"


class Check(models.Model):
    """One failure check, and what it found."""

    at = models.DateTimeField("time", db_index=True)
    started_by = models.CharField(max_length=254)
    new_alerts = models.PositiveIntegerField(default=0)
    undelivered = models.PositiveIntegerField("taken up again", default=0)
    notices = models.PositiveIntegerField("notices queued", default=0)
    skipped = models.PositiveIntegerField(default=0)

    class Meta:
        verbose_name = "failure check"

    def __str__(self) -> str:
        return f"Check by {self.started_by}"
