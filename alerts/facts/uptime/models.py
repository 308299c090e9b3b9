from django.db import models


class Uptime(models.Model):
    """The one row that says when a web process was last listening."""

    first_at = models.DateTimeField()
    back_at = models.DateTimeField(null=True)  # the end of the last outage
    until = models.DateTimeField()  # the last heartbeat
    outages = models.JSONField(default=list)  # the start and end of each recent one
